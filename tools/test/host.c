// SPDX-License-Identifier: GPL-2.0
/* What a maintainer needs to know of this host. */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "test.h"
#include "version.h"

#define TOOL_TIME	(5 * NSEC_PER_SEC)
#define TOOL_OUTPUT_MAX	700
#define SETTINGS	"/proc/sys/net/rds/"
/* An ELF note begins with three words and the name "GNU". */
#define NOTE_HEAD	16

static void label(struct text *facts, const char *name)
{
	text_printf(facts, "%-21s", name);
}

/* A line with what the file holds, or a dash. */
static __printf(3, 4) void add_file(struct text *facts, const char *name, const char *fmt, ...)
{
	char path[PATH_MAX], value[128];
	va_list args;

	va_start(args, fmt);
	vsnprintf(path, sizeof(path), fmt, args);
	va_end(args);
	label(facts, name);
	text_printf(facts, "%s\n", read_text(path, value, sizeof(value)) && *value ? value : "-");
}

/* A line with the names that match @pattern. */
static void add_names(struct text *facts, const char *name, const char *pattern)
{
	struct text names = {};
	glob_t found = {};
	size_t i;

	glob(pattern, 0, NULL, &found);
	for (i = 0; i < found.gl_pathc; i++)
		text_printf(&names, "%s%s", i ? " " : "", basename(found.gl_pathv[i]));
	globfree(&found);
	label(facts, name);
	text_printf(facts, "%.200s\n", names.chars ?: "none");
	text_free(&names);
}

/* The modules have no version, and can be older than the tools. */
static void add_build_id(struct text *facts)
{
	int fd = open("/sys/module/rdsx/notes/.note.gnu.build-id", O_RDONLY | O_CLOEXEC);
	ssize_t i, len = -1;
	u8 note[64];

	if (fd >= 0) {
		len = read(fd, note, sizeof(note));
		close(fd);
	}
	label(facts, "rdsx.ko build ID");
	for (i = NOTE_HEAD; i < len; i++)
		text_printf(facts, "%02x", note[i]);
	text_printf(facts, len > NOTE_HEAD ? "\n" : "-\n");
}

static void add_system(struct text *facts)
{
	struct utsname system;

	uname(&system);
	label(facts, "host");
	text_printf(facts, "%s\n", system.nodename);
	label(facts, "rdsx");
	text_printf(facts, "%s\n", RDSX_VERSION);
	add_build_id(facts);
	add_names(facts, "modules", "/sys/module/rds*");
	label(facts, "kernel");
	text_printf(facts, "%s %s\n", system.release, system.version);
	label(facts, "architecture");
	text_printf(facts, "%s, %ld CPUs, pages of %ld bytes\n", system.machine,
		    sysconf(_SC_NPROCESSORS_ONLN), sysconf(_SC_PAGESIZE));
}

static void add_device(struct text *facts)
{
	static const char * const of_port[] = { "link_layer", "state", "rate" };
	const char *name = device.name;
	size_t i;

	label(facts, "transport");
	text_printf(facts, "%s\n", device.transport ? device.transport->name : "none");
	label(facts, "interface");
	text_printf(facts, "%s\n", device.netdev);
	add_file(facts, "MTU", "/sys/class/net/%s/mtu", device.netdev);
	label(facts, "RDMA device");
	if (!*name) {
		text_printf(facts, "none\n");
		return;
	}
	text_printf(facts, "%s port %u %s\n", name, device.port, device.bus_address);
	label(facts, "driver");
	text_printf(facts, "%s\n", *device.driver ? device.driver : "-");
	add_file(facts, "firmware", "/sys/class/infiniband/%s/fw_ver", name);
	add_file(facts, "PCI vendor", "/sys/class/infiniband/%s/device/vendor", name);
	add_file(facts, "PCI device", "/sys/class/infiniband/%s/device/device", name);
	for (i = 0; i < ARRAY_SIZE(of_port); i++)
		add_file(facts, of_port[i], "/sys/class/infiniband/%s/ports/%u/%s", name,
			 device.port, of_port[i]);
	add_file(facts, "default_roce_tos",
		 "/sys/kernel/config/rdma_cm/%s/ports/%u/default_roce_tos", name, device.port);
	add_file(facts, "IOMMU domain", "/sys/class/infiniband/%s/device/iommu_group/type", name);
}

/* The rest of the kernel's command line may hold secrets. */
static void add_dma(struct text *facts)
{
	char line[4096] = "", *rest = line, *word;
	bool any = false;

	add_names(facts, "IOMMUs", "/sys/class/iommu/*");
	add_file(facts, "swiotlb slots", "/sys/kernel/debug/swiotlb/io_tlb_nslabs");
	add_file(facts, "swiotlb most used", "/sys/kernel/debug/swiotlb/io_tlb_used_hiwater");
	label(facts, "DMA boot options");
	read_text("/proc/cmdline", line, sizeof(line));
	while ((word = strsep(&rest, " "))) {
		if (!strstr(word, "iommu") && !strstr(word, "swiotlb") &&
		    !strstr(word, "mem_encrypt"))
			continue;
		text_printf(facts, "%s%.64s", any ? " " : "", word);
		any = true;
	}
	text_printf(facts, any ? "\n" : "none\n");
}

static void add_tool(struct text *facts, const char *command, const char *argument)
{
	struct text output = {};

	if (child_run(&output, TOOL_TIME, "%s %s", command, argument) == CHILD_NOT_FOUND) {
		text_printf(facts, "$ %s %s\n[not installed]\n", command, argument);
	} else {
		text_cut(&output, TOOL_OUTPUT_MAX);
		text_printf(facts, "%s", output.chars);
	}
	text_free(&output);
}

static void add_settings(struct text *facts)
{
	glob_t found = {};
	char value[64];
	size_t i;

	glob(SETTINGS "*", 0, NULL, &found);
	glob(SETTINGS "*/*", GLOB_APPEND, NULL, &found);
	for (i = 0; i < found.gl_pathc; i++)
		if (read_text(found.gl_pathv[i], value, sizeof(value)))
			text_printf(facts, "%s = %s\n", found.gl_pathv[i] + strlen(SETTINGS),
				    value);
	globfree(&found);
}

static enum carrier carrier(void)
{
	if (device.transport && !device.transport->rdma)
		return CARRIER_TCP;
	if (!*device.name)
		return CARRIER_UNKNOWN;
	return device.software ? CARRIER_SOFTWARE : CARRIER_ADAPTER;
}

void host_describe(struct host *host)
{
	struct text *facts = &host->facts;

	host->carrier = carrier();
	add_system(facts);
	add_device(facts);
	add_dma(facts);
	text_printf(facts, "\n");
	if (*device.name)
		add_tool(facts, "rdma dev show", device.name);
	add_tool(facts, "ethtool -i", device.netdev);
	add_tool(facts, "ethtool -a", device.netdev);
	add_tool(facts, "dcb pfc show dev", device.netdev);
	add_tool(facts, "dcb app show dev", device.netdev);
	text_printf(facts, "\n[in " SETTINGS "]\n");
	add_settings(facts);
}
