// SPDX-License-Identifier: GPL-2.0
/* What the kernel logs during the run about rdsx, the device and DMA. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "test.h"

#define KEPT_MAX	8192
#define RECORD_MAX	8192
/* A flood of messages must not keep the run from going on. */
#define READ_TIME	NSEC_PER_SEC

static const char * const subjects[] = {
	"rdsx", "rdma", "infiniband", "ib_core", "ib_cm", "iw_cm", "iwpm", "DMA", "AMD-Vi", "iommu",
	"smmu", "swiotlb", "WARNING:", "BUG:", "blocked for more than", device.name, device.driver,
	device.bus_address, device.netdev,
};

static struct text lines;
static int fd, open_errno;

void log_open(void)
{
	fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	open_errno = errno;
	if (fd >= 0)
		lseek(fd, 0, SEEK_END);
}

/* @record is "PRIORITY,NUMBER,MICROSECONDS,FLAGS;MESSAGE", and then lines that name its device. */
static void take_record(const char *record)
{
	const char *number = strchr(record, ','), *message = strchr(record, ';');
	const char *time = number ? strchr(number + 1, ',') : NULL;
	size_t i;

	for (i = 0; time && message && i < ARRAY_SIZE(subjects); i++) {
		if (!*subjects[i] || !strcasestr(message, subjects[i]))
			continue;
		text_printf(&lines, "[%.6f] %.*s\n", strtod(time + 1, NULL) / 1e6,
			    (int)strcspn(message + 1, "\n"), message + 1);
		text_cut(&lines, KEPT_MAX);
		return;
	}
}

/* Call often, since the kernel overwrites old records. */
void log_read(void)
{
	u64 deadline = now_ns() + READ_TIME;
	char record[RECORD_MAX + 1];

	while (fd >= 0 && now_ns() < deadline) {
		ssize_t len = read(fd, record, RECORD_MAX);

		if (len > 0) {
			record[len] = '\0';
			take_record(record);
		} else if (len && errno == EPIPE) {
			text_printf(&lines, "[some lines were overwritten]\n");
		} else {
			return;
		}
	}
}

/* The lines since the start, or since the last call. */
struct text log_take(void)
{
	struct text taken = {};

	log_read();
	if (fd < 0)
		text_printf(&taken, "[cannot read the kernel's log: %s]\n", strerror(open_errno));
	else if (!lines.len)
		text_printf(&taken, "[the kernel's log has nothing new]\n");
	else
		text_printf(&taken, "[new in the kernel's log]\n%s", lines.chars);
	text_free(&lines);
	return taken;
}
