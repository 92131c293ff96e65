#include "agent/daemon/tasks/usual_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/daemon/tasks/state_files.h"
#include "agent/runtime/log.h"
#include "util/atomic_file.h"
#include "util/error.h"
#include "util/whole_file.h"

#define LARGEST_BYTES (1 << 20)
#define CLOSING_SECONDS 1

static void read_file(struct job *job)
{
	struct usual_file *file = (struct usual_file *)job;
	struct whole_file content = { 0 };

	file->text =
		whole_file__read(&content, file->path, LARGEST_BYTES) ? strdup("") : content.data;
}

static void hand_over(struct job *job)
{
	struct usual_file *file = (struct usual_file *)job;

	file->shared->loaded = file->text;
}

static void write_file(struct job *job)
{
	struct usual_file *file = (struct usual_file *)job;
	struct atomic_file *draft = atomic_file__open(file->path);
	bool failed_before = file->failed;

	if (draft) {
		fchmod(fileno(atomic_file__stream(draft)), state_file_mode());
		fputs(file->text, atomic_file__stream(draft));
	}
	file->failed = !draft || atomic_file__commit(draft);
	if (file->failed && !failed_before)
		log_warning("what is usual for each service is not saved: %s", error_message());
}

static void free_text(struct job *job)
{
	free(((struct usual_file *)job)->text);
}

int usual_file__open(struct usual_file *file, struct event_base *events, const char *directory,
		     struct saved_usual *shared)
{
	snprintf(file->path, sizeof(file->path), "%s/usual.json", directory);
	file->shared = shared;
	file->job = (struct job){ read_file, hand_over, NULL };
	file->worker = worker__new(events, "usual", 0);
	return file->worker ? worker__submit(file->worker, &file->job) : error_no_memory();
}

void usual_file__update(struct usual_file *file)
{
	if (!file->shared->learned || worker__backlog(file->worker))
		return;
	file->text = atomic_exchange(&file->shared->learned, NULL);
	file->job = (struct job){ write_file, free_text, NULL };
	if (file->text && worker__submit(file->worker, &file->job))
		free(file->text);
}

void usual_file__close(struct usual_file *file)
{
	if (file->worker && worker__drain(file->worker, CLOSING_SECONDS)) {
		usual_file__update(file);
		worker__drain(file->worker, CLOSING_SECONDS);
	}
	worker__free(file->worker);
}
