/* The runtimes' files are built from their sources: see tests/fixtures/runtimes/README.md. */
#include <criterion/criterion.h>
#include <pwd.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/core/names/parties.h"
#include "agent/core/names/services.h"
#include "agent/core/names/state_file.h"
#include "util/array.h"
#include "util/duration.h"
#include "util/text.h"

#define HOST "tests/fixtures/runtimes/host"
#define FOUR(text) text text text text
#define SHORT(pair) FOUR(pair) pair pair
#define ID(pair) FOUR(FOUR(pair pair))
#define POD "/kubepods/burstable/pod0a1b2c3d-1111-2222-3333-444455556666"
#define POD_SLICE "kubepods-burstable-pod0a1b2c3d_1111_2222_3333_444455556666.slice"
#define SLICES "/kubepods.slice/kubepods-burstable.slice/" POD_SLICE
#define STATIC_POD "/kubepods/pod" FOUR(FOUR("5f"))
#define MANAGER "/user.slice/user-1000.slice/user@1000.service"
#define WEB "/docker/" ID("d1")
#define WEB_CONFIG "var/lib/docker/containers/" ID("d1") "/config.v2.json"
#define NAMELESS_UID 1999999999
/* Only a test that fails waits this long. */
#define PATIENCE 60

struct example {
	const char *cgroup, *service;
};

static char root[] = "/tmp/names-XXXXXX";
static struct verdict verdict;
static struct lookups *lookups;

__attribute__((format(printf, 1, 2))) static void shell(const char *format, ...)
{
	char command[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(command, sizeof(command), format, arguments);
	va_end(arguments);
	cr_assert_eq(system(command), 0, "%s", command); // NOLINT(cert-env33-c)
}

static void set_up(void)
{
	cr_assert(mkdtemp(root));
	shell("cp -R " HOST "/. %s", root);
	lookups = lookups__open(root);
	cr_assert(lookups);
}

static void tear_down(void)
{
	lookups__close(lookups);
	shell("rm -rf %s", root);
}

TestSuite(names, .init = set_up, .fini = tear_down, .timeout = 2 * PATIENCE);

static const char *in_root(const char *path)
{
	static char whole[1024];

	snprintf(whole, sizeof(whole), "%s/%s", root, path);
	return whole;
}

static void put(const char *path, const char *text)
{
	FILE *file;

	shell("mkdir -p \"$(dirname '%s')\"", in_root(path));
	file = fopen(in_root(path), "we");
	cr_assert(file && fputs(text, file) >= 0 && !fclose(file));
}

static void expect_service(const char *cgroup, const char *service)
{
	char name[SERVICE_NAME_MAX];

	cr_expect_eq(service_of_cgroup(root, cgroup, name), *service != '\0', "%s", cgroup);
	cr_expect_str_eq(name, service, "%s is '%s', not '%s'", cgroup, name, service);
}

static void expect_all(const struct example *examples, size_t count)
{
	for (size_t i = 0; i < count; i++)
		expect_service(examples[i].cgroup, examples[i].service);
}

Test(names, units)
{
	static const struct example examples[] = {
		{ "/system.slice/nginx.service", "nginx.service" },
		{ "/system.slice/system-getty.slice/getty@tty1.service", "getty@tty1.service" },
		{ "/system.slice/a\\x2db@c\\x20d.service", "a\\x2db@c\\x20d.service" },
		{ "/system.slice/_cpu.service", "cpu.service" },
		{ "/system.slice/systemd-udevd.service/udev", "systemd-udevd.service" },
		{ "/system.slice/mnt-data.mount", "mnt-data.mount" },
		{ "/init.scope", "init.scope" },
		{ "/user.slice/user-1000.slice/session-3.scope", "session-3.scope" },
		{ MANAGER "/app.slice/sync.service/worker", "sync.service" },
		{ MANAGER "/init.scope", "user@1000.service" },
		{ MANAGER "/app.slice", "user@1000.service" },
		{ "/machine.slice/systemd-nspawn@a.service/payload/system.slice/cron.service",
		  "systemd-nspawn@a.service" },
		{ "/machine.slice/libpod-conmon-" ID("b1") ".scope",
		  "libpod-conmon-" ID("b1") ".scope" },
		{ "/../../system.slice/nginx.service", "nginx.service" },
		{ "/", "" },
		{ "", "" },
		{ "/system.slice", "" },
		{ "/.service", "" },
		{ "/batch/podcast/nightly", "" },
	};

	expect_all(examples, ARRAY_SIZE(examples));
}

Test(names, containers_on_both_drivers)
{
	static const struct example examples[] = {
		{ WEB, "web" },
		{ "/system.slice/docker-" ID("d1") ".scope", "web" },
		{ "/system.slice/docker-" ID("d1") ".scope/system.slice/cron.service", "web" },
		{ "/own/parent/" ID("d1"), "web" },
		{ WEB "/docker/" ID("00"), "web" },
		{ "/docker/" ID("d3"), "remapped" },
		{ "/docker/" ID("d4"), "moved" },
		{ "/default/redis", "redis" },
		{ "/default/redis/init", "redis" },
		{ "/default/other", "" },
		{ "/default/" ID("c1"), "queue" },
		{ "/system.slice/nerdctl-" ID("c1") ".scope", "queue" },
		{ "/libpod_parent/libpod-" ID("b1"), "db" },
		{ "/machine.slice/libpod-" ID("b1") ".scope/container", "db" },
		{ "/machine.slice/machine-libpod_pod_" ID("00") ".slice/libpod-" ID("b2") ".scope",
		  "once" },
		{ "/system.slice/db.service/libpod-payload-" ID("b1"), "db" },
		{ "/machine.slice/libpod-" ID("b3") ".scope", "moved-db" },
		{ "/lxc.payload.mail/system.slice/cron.service", "mail" },
	};

	expect_all(examples, ARRAY_SIZE(examples));
}

Test(names, pods_on_both_drivers)
{
	static const struct example examples[] = {
		{ POD "/" ID("c2"), "shop/cart-7d9f/app" },
		{ SLICES "/cri-containerd-" ID("c2") ".scope", "shop/cart-7d9f/app" },
		{ "/system.slice/containerd.service/" POD_SLICE ":cri-containerd:" ID("c2"),
		  "shop/cart-7d9f/app" },
		{ POD "/" ID("c3"), "shop/cart-7d9f" },
		{ POD "/" ID("c4"), "shop/cart-7d9f/k3s-app" },
		{ POD "/crio-" ID("e1"), "shop/cart-7d9f/worker" },
		{ SLICES "/crio-" ID("e1") ".scope/container", "shop/cart-7d9f/worker" },
		{ SLICES "/crio-" ID("e2") ".scope", "shop/cart-7d9f" },
		{ SLICES "/docker-" ID("d2") ".scope", "shop/cart-7d9f/proxy" },
		{ SLICES, "shop/cart-7d9f" },
		{ POD "/" ID("00"), "shop/cart-7d9f" },
		{ STATIC_POD "/" ID("00"), "kube-system/etcd-node1/etcd" },
		{ STATIC_POD, "kube-system/etcd-node1" },
		{ "/kubepods.slice/kubepods-burstable.slice", "" },
	};

	expect_all(examples, ARRAY_SIZE(examples));
}

Test(names, the_kubelets_links_are_enough_as_in_the_daemonset)
{
	shell("cd %s && rm -r etc run srv var/lib var/log/pods", root);
	expect_service(SLICES "/cri-containerd-" ID("f1") ".scope", "shop/cart-7d9f/side-car");
	put("var/log/containers/long_shop_app-" SHORT("f2") ".log", "");
	expect_service(POD "/" ID("f2"), "shop/long/app");
}

Test(names, without_files_the_path_gives_what_it_holds)
{
	static const struct example examples[] = {
		{ WEB, SHORT("d1") },
		{ WEB "/docker/" ID("00"), SHORT("d1") },
		{ "/libpod_parent/" ID("00") "/libpod-" ID("b1"), SHORT("b1") },
		{ "/system.slice/db.service/libpod-payload-" ID("b1"), "db.service" },
		{ SLICES "/crio-" ID("e1") ".scope", SHORT("e1") },
		{ SLICES, "pod0a1b2c3d-1111-2222-3333-444455556666" },
		{ "/default/redis", "" },
	};

	shell("rm -r %s/*", root);
	expect_all(examples, ARRAY_SIZE(examples));
}

static void expect_rootless(uid_t uid, const char *scope, const char *service)
{
	char cgroup[WHOLE_CGROUP_MAX];

	snprintf(cgroup, sizeof(cgroup), "/user.slice/user-%u.slice/user@%u.service/user.slice/%s",
		 uid, uid, scope);
	expect_service(cgroup, service);
}

Test(names, rootless_containers_are_named_only_by_their_users_own_files)
{
	const char *home = getpwuid(getuid())->pw_dir;

	shell("mkdir -p '%s%s' && cp -R " HOST "/../home/. '%s%s'", root, home, root, home);
	expect_rootless(getuid(), "libpod-" ID("a1") ".scope/container", "notebook");
	expect_rootless(getuid(), "docker-" ID("a2") ".scope", "rootless-web");
	expect_rootless(getuid(), "docker-" ID("d1") ".scope", SHORT("d1"));

	shell("cd %s/run && mkdir -p user/%u user/%u && ln -s ../../containerd user/%u && "
	      "ln -s ../../containerd user/%u",
	      root, getuid(), NAMELESS_UID, getuid(), NAMELESS_UID);
	expect_rootless(getuid(), "nerdctl-" ID("c1") ".scope", "queue");
	expect_rootless(NAMELESS_UID, "nerdctl-" ID("c1") ".scope", SHORT("c1"));
}

Test(names, a_fifo_link_directory_or_huge_file_is_passed_over)
{
	static const char *const makers[] = { "mkfifo", "ln -s \"$PWD/good\"", "ln -s /dev/zero",
					      "mkdir", "cp good" };

	shell("cd %s && cp " WEB_CONFIG " good", root);
	for (size_t i = 0; i < ARRAY_SIZE(makers); i++) {
		shell("cd %s && rm -r " WEB_CONFIG " && %s " WEB_CONFIG, root, makers[i]);
		expect_service(WEB, i + 1 < ARRAY_SIZE(makers) ? SHORT("d1") : "web");
	}
	cr_assert_eq(truncate(in_root(WEB_CONFIG), STATE_FILE_MAX_BYTES + 1), 0);
	expect_service(WEB, SHORT("d1"));
}

Test(names, a_malformed_file_names_nothing)
{
	static const char *const texts[] = {
		"",
		"{\"Name\":\"/cut",
		"{\"Name\":\"/cut\\",
		"{\"Name\":7}",
		"{\"Name\":\"/\"}",
		"{\"Name\":\"/a\\u0000b\"}",
		"{\"Name\":\"/\xff\"}",
		"{\"Name\":{\"Name\":\"/inner\"}}",
		"[\"Name\":\"/array\"]",
		"}{\"Name\":\"/late\"}",
		"{\"a\":" FOUR(FOUR(FOUR("[["))) FOUR(FOUR(FOUR("]]"))) ",\"Name\":\"/deep\"}",
		"{\"Name\":\"" FOUR(FOUR(ID("ab"))) "\"}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		put(WEB_CONFIG, texts[i]);
		expect_service(WEB, SHORT("d1"));
	}
	put(WEB_CONFIG, "{ \"a\\\\\" : [ ] ,\n \"Name\" : \"/\\u003cb\\u003e \\\"\\u001b[2J\" }");
	expect_service(WEB, "<b> \"\x1b[2J");
}

static const struct party *named(int pid, const char *cgroup, int uid)
{
	struct party *party = verdict.findings[0].victims;

	verdict.finding_count = verdict.findings[0].victim_count = 1;
	*party = unknown_party;
	party->pid = pid;
	party->uid = uid;
	text_copy(party->comm, sizeof(party->comm), "worker");
	text_copy(party->cgroup, sizeof(party->cgroup), cgroup);
	verdict__name_parties(&verdict, lookups, PATIENCE);
	return party;
}

static void put_process(int pid, const char *comm, const char *cgroups)
{
	char path[64];

	snprintf(path, sizeof(path), "proc/%d/comm", pid);
	put(path, comm);
	snprintf(path, sizeof(path), "proc/%d/cgroup", pid);
	put(path, cgroups);
}

Test(names, a_party_has_its_names_in_the_first_verdict)
{
	cr_expect_str_eq(named(0, WEB, 0)->service, "web");
	cr_expect_str_eq(named(0, "/default/redis", 0)->service, "redis");
	cr_expect_str_eq(named(7, "/system.slice/gone.service", 0)->service, "gone.service");
	cr_expect_str_eq(named(7, "/", 0)->service, "");
	cr_expect_str_eq(named(7, "", 0)->user, "root");
	cr_expect_str_eq(named(7, "", NAMELESS_UID)->user, "1999999999");
	cr_expect_str_eq(named(7, "", -1)->user, "");
}

Test(names, on_v1_the_process_tells_what_its_controllers_group_does_not)
{
	put_process(1, "worker\n",
		    "4:memory:/system.slice/old.service\n3:cpu,cpuacct:/system.slice\n"
		    "1:name=systemd:/system.slice/a:b.service\n0::/\n");
	put_process(2, "worker\n", "3:cpu:/\n2:memory:" WEB "\n1:name=systemd:/x.service\n");
	put_process(3, "worker\n", "1:name=systemd:" MANAGER "/app.slice/sync.service\n");
	put_process(4, "another\n", "1:name=systemd:/system.slice/reused.service\n");
	cr_expect_str_eq(named(1, "/", 0)->service, "a:b.service");
	cr_expect_str_eq(named(1, "/system.slice", 0)->service, "a:b.service");
	cr_expect_str_eq(named(1, "/default/redis", 0)->service, "redis");
	cr_expect_str_eq(named(2, "/", 0)->service, "web");
	cr_expect_str_eq(named(3, MANAGER, 0)->service, "sync.service");
	cr_expect_str_eq(named(4, "/", 0)->service, "");
}

Test(names, churn_does_not_fill_the_cache)
{
	for (int pid = 1; pid <= 10 * LOOKUPS_MAX; pid++)
		named(pid, "/", 0);
	cr_expect_str_eq(named(0, WEB, 0)->service, "web");
}

static atomic_int fetches;
static sem_t gate;

/* Succeeds until the question's id is used up. */
static bool count_fetches(const char *unused, const struct question *question, char *answer)
{
	(void)unused;
	snprintf(answer, WHOLE_CGROUP_MAX, "%d", ++fetches);
	return fetches <= (int)question->id;
}

static bool hang(const char *unused, const struct question *question, char *answer)
{
	(void)unused, (void)question;
	sem_wait(&gate);
	sem_post(&gate);
	text_copy(answer, WHOLE_CGROUP_MAX, "late");
	return true;
}

/* The answer once the fetch that this question starts has ended. */
static const char *fetched(const struct question *question, double now)
{
	lookups__ask(lookups, question, now);
	while (!lookups__wait(lookups, now, 0))
		usleep(100);
	return lookups__ask(lookups, question, now);
}

Test(names, an_answer_is_refreshed_outlives_its_source_and_expires_unused)
{
	struct question question = { count_fetches, LANE_HOST, 2, "" };
	double now = 1;

	cr_expect_str_eq(fetched(&question, now), "1");
	cr_expect_str_eq(lookups__ask(lookups, &question, now + 1), "1");
	cr_expect_str_eq(fetched(&question, now += LOOKUP_REFRESH_SECONDS), "2");
	cr_expect_str_eq(fetched(&question, now += LOOKUP_REFRESH_SECONDS), "2");
	cr_expect_str_eq(fetched(&question, now + LOOKUP_EXPIRY_SECONDS + 1), "");
	cr_expect_eq(fetches, 4);
}

Test(names, a_hung_name_service_holds_up_neither_the_caller_nor_the_containers)
{
	struct question question = { hang, LANE_USERS, 0, "" };
	double now = clock_seconds(CLOCK_MONOTONIC);
	const struct party *party;

	sem_init(&gate, 0, 0);
	for (question.id = 0; question.id < 2 * LOOKUPS_MAX; question.id++)
		cr_assert_str_eq(lookups__ask(lookups, &question, now), "");
	cr_expect_not(lookups__wait(lookups, now, now + 0.01));
	cr_expect_not(lookups__wait(lookups, now + 1, now + 10 * PATIENCE));
	party = named(0, WEB, 0);
	cr_expect_str_eq(party->service, "web");
	cr_expect_str_eq(party->user, "0");

	sem_post(&gate);
	question.id = 0;
	cr_expect_str_eq(fetched(&question, now), "late");
}
