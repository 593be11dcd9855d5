// SPDX-License-Identifier: GPL-2.0
/* Changes net.rds.* for one case. A case's thread may see no /proc, so it mounts its own. */
#include <linux/fs.h>
#include <linux/mount.h>

#include "mock.h"

struct mock_setting {
	struct kunit	*test;
	struct file	*file;
	char		before[24];
};

static bool mock_write(struct file *file, const char *text)
{
	loff_t pos = 0;

	return kernel_write(file, text, strlen(text), &pos) == strlen(text);
}

static void mock_restore(void *data)
{
	struct mock_setting *setting = data;

	KUNIT_EXPECT_TRUE(setting->test, mock_write(setting->file, setting->before));
	filp_close(setting->file, NULL);
}

static struct file *mock_open_setting(const char *name)
{
	struct file_system_type *type = get_fs_type("proc");
	struct vfsmount *proc = type ? kern_mount(type) : ERR_PTR(-ENODEV);
	struct file *file;
	char tuple[64];

	if (IS_ERR(proc))
		return ERR_CAST(proc);
	snprintf(tuple, sizeof(tuple), "sys/net/rds/%s", name);
	file = file_open_root_mnt(proc, tuple, O_RDWR, 0);
	kern_unmount(proc);
	return file;
}

void mock_set(struct kunit *test, const char *name, unsigned long value)
{
	struct mock_setting *setting = kunit_kzalloc(test, sizeof(*setting), GFP_KERNEL);
	loff_t pos = 0;
	char text[24];
	ssize_t len;

	KUNIT_ASSERT_NOT_NULL(test, setting);
	setting->test = test;
	setting->file = mock_open_setting(name);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, setting->file);
	len = kernel_read(setting->file, setting->before, sizeof(setting->before) - 1, &pos);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, mock_restore, setting), 0);
	KUNIT_ASSERT_GT(test, len, 0);

	snprintf(text, sizeof(text), "%lu", value);
	KUNIT_ASSERT_TRUE(test, mock_write(setting->file, text));
}
