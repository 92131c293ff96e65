#include "agent/inspect/inspect.h"

static const struct route routes[] = {
	{ "/faults", inspect_faults },
	{ "/programs", inspect_programs },
	{ "/maps", inspect_maps },
	{ "/maps/entries", inspect_map_entries },
	{ 0 },
};

const struct extension inspect_extension = { .routes = routes };
