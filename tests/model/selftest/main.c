// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Breaks each of the model's rules in turn, and checks that the model names that one alone. */
#include <err.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftest/cases.h"

static void run(const struct selftest *test, bool eager)
{
	char log[8192] = "";

	rules_reset(fmemopen(log, sizeof(log), "w"));
	client_start(test->profile ?: "roce", eager);
	test->run();
	for (enum rule rule = 0; rule < RULE_COUNT; rule++)
		if (rule == test->rule ? !times_broken(rule) : times_broken(rule))
			errx(1, "%s was broken %u times:\n%s", rule_name(rule), times_broken(rule),
			     log);
	check(test->rule == NO_RULE || strstr(log, rule_name(test->rule)));
	if (test->rule == RULE_WQE_SIZE)
		check(strstr(log, "QP 0x101") && strstr(log, "00000008 00010101"));
}

/* A process for each case gives it a fresh card. */
static bool passes(const struct selftest *test, bool eager)
{
	int status;

	fflush(stdout);
	if (!fork()) {
		run(test, eager);
		_exit(0);
	}
	return wait(&status) > 0 && !status;
}

/* Reports are limited, and a noisy step must not use up those of the next. */
static bool each_step_is_heard(void)
{
	struct culprit key = { .kind = "key" };
	char log[8192] = "";

	rules_reset(fmemopen(log, sizeof(log), "w"));
	for (int i = 0; i < 20; i++)
		broken(RULE_KEY_ACCESS, key, "early");
	rules_begin_step("next");
	broken(RULE_KEY_ACCESS, key, "late");
	return strstr(log, "STEP next\nconsumer error of key-access: key 0: late");
}

static bool report(bool passed, const char *name)
{
	printf("RESULT %s %s\n", passed ? "ok" : "fail", name);
	return passed;
}

int main(void)
{
	static const struct selftest *const lists[] = {
		command_cases, paging_cases, queue_cases, bond_cases, context_cases,
	};
	bool tried[RULE_COUNT + 1] = {}, good = true;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		for (const struct selftest *test = lists[i]; test->name; test++) {
			good &= report(passes(test, false) && passes(test, true), test->name);
			tried[test->rule] = true;
		}
	}
	good &= report(filled_with(tried, true, sizeof(tried)), "every_rule_has_a_case");
	good &= report(each_step_is_heard(), "each_step_is_heard");
	return !good;
}
