/* Labels come from fixed tables or capped lists. Only [metrics] names lets a service's name in. */
#include "agent/daemon/process/usage.h"
#include "agent/daemon/state.h"
#include "util/array.h"
#include "util/duration.h"

enum fault_aspect {
	ASSESSED,
	PROBABILITY,
	ACTIVE,
	SEVERITY,
	SECONDS_LEFT
};

static const struct {
	const char *name, *help;
} fault_families[] = {
	[ASSESSED] = { "stalldx_fault_assessed",
		       "1 if the fault could be judged; the other fault series exist only then." },
	[PROBABILITY] = { "stalldx_fault_probability", "The model's probability for the fault." },
	[ACTIVE] = { "stalldx_fault_active", "1 while the fault holds." },
	[SEVERITY] = { "stalldx_fault_severity", "0 none, 1 low, 2 medium, 3 high." },
	[SECONDS_LEFT] = { "stalldx_fault_seconds_left",
			   "The time until the resource runs out, while there is a forecast." },
};

static double fault_value(enum fault_aspect aspect, float probability,
			  const struct finding *finding, float seconds_left)
{
	if (aspect == ASSESSED)
		return !isnan(probability);
	if (aspect == SECONDS_LEFT)
		return seconds_left;
	if (aspect == PROBABILITY || isnan(probability))
		return probability;
	return !finding ? 0 : aspect == ACTIVE ? 1 : 1 + finding->severity;
}

static void write_faults(const struct verdict *verdict, struct exposition *out)
{
	const struct finding *findings[FAULT_COUNT] = { 0 };
	const struct finding *end = verdict->findings + verdict->finding_count, *finding;

	for (finding = verdict->findings; finding < end; finding++)
		if (finding->fault >= 0 && !findings[finding->fault])
			findings[finding->fault] = finding;
	for (size_t aspect = 0; aspect < ARRAY_SIZE(fault_families); aspect++) {
		exposition__family(out, fault_families[aspect].name, "gauge",
				   fault_families[aspect].help);
		for (int fault = 0; fault < FAULT_COUNT; fault++)
			exposition__value(out, LABELS("fault", fault_infos[fault]->name),
					  fault_value(aspect, verdict->probabilities[fault],
						      findings[fault],
						      verdict__seconds_left(verdict, fault)));
		/* A label that only the site's own model has shows while it holds. */
		for (finding = verdict->findings; finding < end; finding++)
			if (finding->fault < 0)
				exposition__value(
					out, LABELS("fault", finding->name),
					fault_value(aspect, finding->probability, finding, NAN));
	}
	exposition__single(out, "stalldx_stall_probability", "gauge",
			   "The probability that work is being held up.",
			   verdict->stall_probability);
}

static void write_features(const struct sample *sample, struct exposition *out)
{
	exposition__family(out, "stalldx_feature", "gauge",
			   "A feature of the newest sample; absent if it was not measured.");
	for (int feature = 0; feature < MEASURED_FEATURE_COUNT; feature++)
		exposition__value(out,
				  LABELS("feature", feature_names[feature], "unit",
					 feature_infos[feature].unit),
				  sample->features[feature]);
}

static void write_health(struct agent *agent, struct exposition *out)
{
	struct archive_health history = archive__health(agent->archive);
	const struct {
		const char *name, *type, *help;
		double value;
	} singles[] = {
		{ "stalldx_incident_open", "gauge", "1 while any incident is open.",
		  !!archive__writer(agent->archive)->incidents.open },
		{ "stalldx_incidents_total", "counter", "Incidents opened.", agent->incidents },
		{ "stalldx_samples_total", "counter", "Samples taken.", agent->samples },
		{ "stalldx_samples_missed_total", "counter",
		  "Samples that were due and not taken or not delivered.", agent->missed },
		{ "stalldx_gaps_total", "counter", "Pauses, suspends and clock steps.",
		  agent->gaps },
		{ "stalldx_last_sample_timestamp_seconds", "gauge", "When the newest sample ended.",
		  agent->latest ? agent->latest->sample.time : NAN },
		{ "stalldx_interval_seconds", "gauge", "The time between samples.",
		  agent->settings.interval },
		{ "stalldx_tick_seconds_total", "counter", "Time spent from drain to verdict.",
		  agent->tick_seconds },
		{ "stalldx_history_writable", "gauge", "0 while the history cannot be written.",
		  !history.failure },
		{ "stalldx_history_size_bytes", "gauge", "The size of the store and its journal.",
		  history.file_bytes },
		{ "stalldx_history_pending_samples", "gauge", "Samples that are only in memory.",
		  history.pending_samples },
		{ "stalldx_history_lost_samples_total", "counter",
		  "Samples dropped because they could not be written.", history.lost_samples },
		{ "stalldx_config_reload_failures_total", "counter", "Reloads that were refused.",
		  agent->reload_failures },
		{ "stalldx_bpf_map_bytes", "gauge", "Kernel memory of the BPF maps.",
		  usage_map_bytes(agent->objects) },
		{ "process_cpu_seconds_total", "counter", "CPU time of all threads.",
		  clock_seconds(CLOCK_PROCESS_CPUTIME_ID) },
		{ "process_resident_memory_bytes", "gauge", "Resident size.",
		  usage_resident_bytes() },
		{ "process_start_time_seconds", "gauge", "When the agent started.",
		  agent->started },
	};

	for (size_t i = 0; i < ARRAY_SIZE(singles); i++)
		exposition__single(out, singles[i].name, singles[i].type, singles[i].help,
				   singles[i].value);
}

void agent__write_metrics(struct agent *agent, struct exposition *out)
{
	if (agent->latest) {
		write_faults(&agent->latest->verdict, out);
		write_features(&agent->latest->sample, out);
	}
	if (agent->latest && agent->settings.alerts.names_in_labels)
		services_write_metrics(&agent->latest->sample, out);
	histograms__write(&agent->histograms, out);
	exposition__family(out, "stalldx_collector_up", "gauge", "1 while the collector works.");
	for (int id = 0; id < RESOURCE_COUNT; id++)
		exposition__value(out, LABELS("collector", resources[id]->collector.name),
				  !agent__collector_failure(agent, id));
	agent__write_tracer_metrics(agent, out);
	agent__write_alert_metrics(agent, out);
	write_health(agent, out);
	exposition__family(out, "stalldx_build_info", "gauge", "Always 1.");
	exposition__value(out, LABELS("version", STALLDX_VERSION), 1);
	slo__write_metrics(agent->slo, agent->settings.alerts.names_in_labels, out);
}
