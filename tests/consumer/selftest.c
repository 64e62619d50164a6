// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "harness.h"

const struct test_case *const test_suites[] = {
	transfer_cases, memory_cases, datagram_cases, shared_cases, integrity_cases, offload_cases,
	rate_cases, paging_cases, NULL
};

const struct test_case *const helper_suites[] = { NULL };
