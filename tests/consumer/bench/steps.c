// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every instruction of a call, with the registers before it, by way of the trap flag. */
#include <linux/kdebug.h>
#include <linux/module.h>

#include "meter.h"

#ifdef CONFIG_X86_64
#include <asm/debugreg.h>

#define MAX_STEPS 4096
#define LONGEST_INSTRUCTION 15

static struct pt_regs *steps;
static int count;

static int note_step(struct notifier_block *notifier, unsigned long event, void *data)
{
	struct die_args *trap = data;

	if (event != DIE_DEBUG || user_mode(trap->regs))
		return NOTIFY_DONE;
	if (count < MAX_STEPS)
		steps[count++] = *trap->regs;
	*(unsigned long *)trap->err &= ~DR_STEP;
	return NOTIFY_STOP;
}

static struct notifier_block listener = { .notifier_call = note_step };

static void stop_listening(void *unused)
{
	unregister_die_notifier(&listener);
}

void steps_listen(struct test *t)
{
	steps = test_alloc(t, MAX_STEPS * sizeof(*steps));
	must(t, register_die_notifier(&listener));
	defer(t, stop_listening, &listener);
}

void steps_begin(void)
{
	count = 0;
	asm volatile("pushfq; orq %0, (%%rsp); popfq" : : "i"(X86_EFLAGS_TF) : "memory");
}

void steps_end(void)
{
	asm volatile("pushfq; andq %0, (%%rsp); popfq" : : "i"(~X86_EFLAGS_TF) : "memory");
}

void steps_print(struct test *t, const char *work)
{
	const struct pt_regs *r;

	require(t, count && count < MAX_STEPS);
	for (r = steps; r < steps + count; r++)
		if (!within_module(r->ip, THIS_MODULE))
			seq_printf(t->out,
				   "step\t%s\t%ps\t%*phN\t%lx %lx %lx %lx %lx %lx %lx %lx %lx %lx %lx %lx %lx %lx %lx %lx %lx\n",
				   work, (void *)r->ip, LONGEST_INSTRUCTION, (void *)r->ip, r->ip,
				   r->ax, r->bx, r->cx, r->dx, r->si, r->di, r->bp, r->sp, r->r8,
				   r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15);
}
#else
void steps_listen(struct test *t)
{
	skip(t, "only x86 is single-stepped");
}

void steps_begin(void)
{
}

void steps_end(void)
{
}

void steps_print(struct test *t, const char *work)
{
}
#endif
