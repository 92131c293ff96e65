/* The paths that the agent itself answers (docs/agent.md). Extensions add their own. */
#pragma once

#define ROUTE_METRICS "/metrics"
#define ROUTE_HEALTH "/healthz"
#define ROUTE_STATUS "/status"
#define ROUTE_SUMMARY "/history/summary"
#define ROUTE_CHUNKS "/history/chunks"
#define ROUTE_PENDING "/history/pending"
#define ROUTE_INCIDENTS "/incidents"
#define ROUTE_PENDING_INCIDENTS "/incidents/pending"
#define ROUTE_ANNOTATE "/incidents/annotate"
