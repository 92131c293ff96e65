#include "agent/resources/threads/frames.h"

#include <bpf/bpf.h>
#include <string.h>
#include <unistd.h>

#include "util/text.h"

static struct frame *slot_of(struct frames *frames, __u64 address)
{
	size_t index = address % (FRAME_SLOTS - 3);

	while (frames->slots[index].address && frames->slots[index].address != address)
		index = (index + 1) % FRAME_SLOTS;
	return &frames->slots[index];
}

/* The iterator prints a line such as "fuse_fsync+0x9a/0xd0 [fuse]" for each. */
static void ask_kernel(struct threads_bpf *bpf, struct frame *const *unnamed, size_t count)
{
	int iterator = bpf_iter_create(bpf_link__fd(bpf->links.name_frames));
	char text[4096], *rest = text;
	ssize_t length;

	for (size_t i = 0; i < FRAMES_MAX; i++)
		bpf->bss->unnamed_frames[i] = i < count ? unnamed[i]->address : 0;
	if (iterator < 0)
		return;
	length = read(iterator, text, sizeof(text) - 1);
	close(iterator);
	text[length > 0 ? length : 0] = '\0';
	for (size_t i = 0; i < count && rest; i++) {
		char *line = strsep(&rest, "\n");

		line[strcspn(line, "+.")] = '\0';
		/* One without a name would show an address. */
		text_copy(unnamed[i]->name, sizeof(unnamed[i]->name), *line == '0' ? "" : line);
	}
}

void frames__name(struct frames *frames, struct threads_bpf *bpf, const struct wait_report *report,
		  const char *names[FRAMES_MAX + 1])
{
	struct frame *unnamed[FRAMES_MAX];
	size_t depth = 0, count = 0;

	if (frames->count > FRAME_SLOTS * 3 / 4)
		memset(frames, 0, sizeof(*frames));
	for (; depth < report->frame_count && depth < FRAMES_MAX && report->frames[depth];
	     depth++) {
		struct frame *frame = slot_of(frames, report->frames[depth]);

		if (!frame->address) {
			frame->address = report->frames[depth];
			unnamed[count++] = frame;
		}
		names[depth] = frame->name;
	}
	names[depth] = NULL;
	frames->count += count;
	if (count)
		ask_kernel(bpf, unnamed, count);
}
