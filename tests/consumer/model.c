// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/pci.h>

#include "harness.h"

#define ORDER_AT 0xc0
#define ANSWER_AT 0xf8

static bool on_model;
module_param(on_model, bool, 0444);
MODULE_PARM_DESC(on_model, "The card is the model, which takes orders in its configuration space");

bool has_model(void)
{
	return on_model;
}

u32 order(struct test *t, const char *format, ...)
{
	struct pci_dev *function = to_pci_dev(t->device->dma_device);
	char line[ANSWER_AT - ORDER_AT];
	va_list arguments;
	int length, at;
	u32 answer;

	if (!on_model)
		skip(t, "only the model takes orders");
	va_start(arguments, format);
	length = vscnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	line[length] = '\n';
	for (at = 0; at <= length; at++)
		pci_write_config_byte(function, ORDER_AT + at, line[at]);
	pci_read_config_dword(function, ANSWER_AT, &answer);
	return answer;
}
