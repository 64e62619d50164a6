// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/debugfs.h>
#include <linux/kthread.h>
#include <linux/module.h>

#include "harness.h"

static char *device_name = "mlx5_0";
module_param_named(device, device_name, charp, 0444);
MODULE_PARM_DESC(device, "The RDMA device");

static unsigned int seed = 1;
module_param(seed, uint, 0644);
MODULE_PARM_DESC(seed, "The seed of every random choice");

static bool insist;
module_param(insist, bool, 0444);
MODULE_PARM_DESC(insist, "Run even the cases that mlx5_ib is known to fail");

/* One case runs at a time, and the device stays until it ends. */
static DEFINE_MUTEX(run_lock);
static struct ib_device *device;
static struct dentry *folder;
static DECLARE_COMPLETION(removal);

struct deferred {
	void (*undo)(void *object);
	void *object;
	struct list_head link;
};

static u32 swap_failing_allocation(u32 nth)
{
#ifdef CONFIG_FAULT_INJECTION
	swap(current->fail_nth, nth);
#endif
	return nth;
}

void test_end(struct test *t, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (t->out)
		seq_vprintf(t->out, format, arguments);
	va_end(arguments);
	t->failing_allocation = swap_failing_allocation(0);
	if (current->mm)
		kthread_unuse_mm(current->mm);
	kthread_complete_and_exit(&t->ended, 0);
}

void test_equal(struct test *t, s64 actual, s64 expected, const char *text, const char *file,
		int line)
{
	if (actual != expected)
		test_end(t, "fail %s:%d: %s is %lld, not %lld (seed %u)\n", kbasename(file), line,
			 text, actual, expected, seed);
}

void *test_pointer(struct test *t, void *pointer, const char *text, const char *file, int line)
{
	test_equal(t, pointer ? PTR_ERR_OR_ZERO(pointer) : -ENOMEM, 0, text, file, line);
	return pointer;
}

void defer(struct test *t, void (*undo)(void *object), void *object)
{
	struct deferred *entry = kmalloc(sizeof(*entry), GFP_KERNEL | __GFP_NOFAIL);

	entry->undo = undo;
	entry->object = object;
	list_add(&entry->link, &t->deferred);
}

/* With no object, undoes everything. */
void undo_now(struct test *t, void *object)
{
	struct deferred *entry, *next;

	list_for_each_entry_safe(entry, next, &t->deferred, link) {
		if (object && entry->object != object)
			continue;
		entry->undo(entry->object);
		list_del(&entry->link);
		kfree(entry);
		if (object)
			return;
	}
}

static void free_memory(void *memory)
{
	kvfree(memory);
}

void *test_alloc(struct test *t, size_t size)
{
	void *memory = must_get(t, kvzalloc(size, GFP_KERNEL));

	defer(t, free_memory, memory);
	return memory;
}

u32 random_below(struct test *t, u32 limit)
{
	return prandom_u32_state(&t->random) % limit;
}

u32 scaled(u32 count)
{
	return IS_ENABLED(CONFIG_KASAN) ? count / 10 : count;
}

bool is_on_stock(struct test *t)
{
	return !strcmp(module_name(t->device->ops.owner), "mlx5_ib");
}

void await_removal(struct test *t)
{
	require(t, wait_for_completion_timeout(&removal, 30 * HZ));
}

static void free_pd(void *pd)
{
	ib_dealloc_pd(pd);
}

void start_again(struct test *t)
{
	undo_now(t, NULL);
	t->pd = must_get(t, ib_alloc_pd(t->device, 0));
	defer(t, free_pd, t->pd);
}

static int run_case(void *data)
{
	struct test *t = data;

	must_get(t, t->device ?: ERR_PTR(-ENODEV));
	if (t->what->not_on_stock && is_on_stock(t) && !insist)
		skip(t, t->what->not_on_stock);
	swap_failing_allocation(t->failing_allocation);
	start_again(t);
	t->what->run(t);
	t->has_passed = true;
	test_end(t, "ok\n");
}

/* A thread of its own lets a failed check end the case from any depth. */
static int run_and_undo(struct test *t)
{
	struct task_struct *thread;

	INIT_LIST_HEAD(&t->deferred);
	init_completion(&t->ended);
	prandom_seed_state(&t->random, seed);
	thread = kthread_run(run_case, t, "consumer");
	while (!IS_ERR(thread) && !wait_for_completion_timeout(&t->ended, HZ))
		;
	undo_now(t, NULL);
	return PTR_ERR_OR_ZERO(thread);
}

bool test_try(struct test *t, void (*run)(struct test *t), u32 *failing_allocation)
{
	const struct test_case what = { .run = run };
	struct test trial = { .device = t->device, .mm = t->mm, .what = &what,
			      .failing_allocation = *failing_allocation };

	must(t, run_and_undo(&trial));
	*failing_allocation = trial.failing_allocation;
	return trial.has_passed;
}

static int case_show(struct seq_file *out, void *unused)
{
	struct test t = { .out = out, .what = out->private, .mm = current->mm };
	int err;

	mutex_lock(&run_lock);
	t.device = device;
	err = run_and_undo(&t);
	if (has_model() && t.device)
		order(&t, "behave");
	mutex_unlock(&run_lock);
	return err;
}

/* Output that outgrew its buffer would run the case again. */
static int case_open(struct inode *inode, struct file *file)
{
	const struct test_case *what = inode->i_private;

	return single_open_size(file, case_show, inode->i_private, what->output_bytes ?: SZ_64K);
}

static const struct file_operations case_fops = {
	.owner = THIS_MODULE,
	.open = case_open,
	.read = seq_read,
	.release = single_release,
};

static void set_device(struct ib_device *now)
{
	mutex_lock(&run_lock);
	device = now;
	mutex_unlock(&run_lock);
}

static int add_device(struct ib_device *added)
{
	if (strcmp(dev_name(&added->dev), device_name))
		return -EOPNOTSUPP;
	reinit_completion(&removal);
	set_device(added);
	return 0;
}

static void remove_device(struct ib_device *removed, void *data)
{
	complete_all(&removal);
	set_device(NULL);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_device,
	.remove = remove_device,
};

static void publish(const struct test_case *const *suite, struct dentry *parent)
{
	const struct test_case *what;

	for (; *suite; suite++)
		for (what = *suite; what->name; what++)
			debugfs_create_file(what->name, 0400, parent, (void *)what, &case_fops);
}

static int __init consumer_init(void)
{
	int err;

	err = ib_register_client(&client);
	if (err)
		return err;
	folder = debugfs_create_dir(KBUILD_MODNAME, NULL);
	publish(helper_suites, folder);
	publish(test_suites, debugfs_create_dir("tests", folder));
	return 0;
}
module_init(consumer_init);

static void __exit consumer_exit(void)
{
	debugfs_remove(folder);
	ib_unregister_client(&client);
}
module_exit(consumer_exit);

MODULE_DESCRIPTION("Tests and a benchmark of kernel verbs");
MODULE_LICENSE("Dual BSD/GPL");
