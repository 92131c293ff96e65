#pragma once

#include "tools/cli/top/player.h"

/* Take over the terminal until the user quits or a signal asks us to, and then restore it. */
int session_run(struct player *player);
