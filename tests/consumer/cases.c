// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "harness.h"

const struct test_case *const test_suites[] = {
	transfer_cases, memory_cases, datagram_cases, shared_cases, completion_cases, state_cases,
	refusal_cases, limit_cases, integrity_cases, offload_cases, context_cases, rate_cases,
	paging_cases, life_cases, trouble_cases, reconnect_cases, NULL
};

const struct test_case *const helper_suites[] = {
	bench_cases, chain_cases, death_cases, fabric_cases, lend_cases, refusing_cases,
	sweep_cases, fact_cases, placement_cases, NULL
};
