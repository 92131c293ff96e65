#include "model/tan/selection.h"

static const struct tan_link *link_between(const struct tan_members *members, int a, int b,
					   unsigned int held_out)
{
	int later = a > b ? a : b, earlier = a > b ? b : a;

	return &members->list[later]->links[earlier * (members->layout->folds + 1) + held_out];
}

static int fixed_parent(const struct tan_members *members, int member)
{
	const struct tan_constraints *constraints = members->constraints;

	return member < (int)constraints->forced_count ? constraints->forced_parent[member]
						       : TAN_NONE;
}

/* How much an edge is wanted; not at all if that is negative. */
static double edge_weight(const struct tan_members *members, int parent, int child,
			  unsigned int held_out)
{
	int fixed = fixed_parent(members, child);

	if (fixed != TAN_NONE)
		return fixed == parent ? INFINITY : -1;
	return link_between(members, parent, child, held_out)->information;
}

static void fit_node(const struct tan_members *members, unsigned int held_out,
		     const struct tan_node *nodes, struct tan_node *node)
{
	for (int state = 0; state < TAN_STATES; state++) {
		struct tan_marginal own =
			members->list[node->member]->column.without[held_out][state];
		struct tan_marginal above = { 0, 1 };
		double r = 0;

		if (node->parent != TAN_NONE) {
			int parent = nodes[node->parent].member;

			above = members->list[parent]->column.without[held_out][state];
			r = link_between(members, parent, node->member, held_out)
				    ->correlation[state];
		}
		node->given[state].slope = r * sqrt(own.variance / above.variance);
		node->given[state].intercept = own.mean - node->given[state].slope * above.mean;
		node->given[state].variance = own.variance * (1 - r * r);
	}
}

/* Prim's algorithm. The root is the first member: the best single metric, unless one is forced. */
void tan_members__fit(const struct tan_members *members, unsigned int held_out,
		      struct tan_node *nodes)
{
	struct {
		double weight;
		int parent;
		bool placed;
	} best[TAN_MAX_METRICS] = { 0 };
	int count = members->count, next = 0;

	for (int i = 0; i < count; i++)
		best[i].parent = TAN_NONE;
	for (int placed = 0; placed < count; placed++) {
		int member = next;

		best[member].placed = true;
		nodes[placed] =
			(struct tan_node){ .member = member, .parent = best[member].parent };
		fit_node(members, held_out, nodes, &nodes[placed]);

		for (int i = 0; i < count; i++) {
			double weight;

			if (best[i].placed)
				continue;
			weight = edge_weight(members, member, i, held_out);
			if (weight > best[i].weight) {
				best[i].weight = weight;
				best[i].parent = placed;
			}
			if (next == member || best[i].weight > best[next].weight)
				next = i;
		}
	}
}
