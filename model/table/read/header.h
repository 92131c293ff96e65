/* Find a table's header among titles, notes and rows of units. */
#pragma once

#include "model/table/read/grid.h"

struct header {
	size_t row;
	bool has_rival;	    /* a row above looks as much like a header */
	bool has_units_row; /* directly below */
};

int header__find(struct header *header, const struct grid *grid);
