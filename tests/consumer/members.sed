# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Turns members of three structures in ib_verbs.h into calls for facts.c.
/^struct ib_device_ops \{/,/^\};/s/^\t[a-z].*\(\*([a-z_0-9]+)\)\(.*/show_operation(t, "\1", t->device->ops.\1);/p
/^struct ib_device_attr \{/,/^\};/s/^\t[a-z_][^;:]*\s([a-z_0-9]+);.*/show_member(t, "device", "\1", \&device->\1, sizeof(device->\1));/p
/^struct ib_port_attr \{/,/^\};/s/^\t[a-z_][^;:]*\s([a-z_0-9]+);.*/show_member(t, "port", "\1", \&port.\1, sizeof(port.\1));/p
