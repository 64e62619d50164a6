/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A case breaks the one rule that it names, or none. */
#ifndef MODEL_SELFTEST_CASES_H
#define MODEL_SELFTEST_CASES_H

#include "selftest/client.h"

#define NO_RULE RULE_COUNT

struct selftest {
	const char *name;
	void (*run)(void);
	enum rule rule;
	/* The default is "roce". */
	const char *profile;
};

#define CASE(function, ...) { #function, function, __VA_ARGS__ }

/* Each list ends with an empty case. */
extern const struct selftest command_cases[], paging_cases[], queue_cases[], bond_cases[],
			     context_cases[];

#endif
