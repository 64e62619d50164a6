# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# `make rpm` defines module_version, from dkms.conf.
Name:           mlx5-rdma-dkms
Version:        %{module_version}
Release:        1%{?dist}
Summary:        RDMA driver for ConnectX cards, in place of mlx5_ib
License:        GPL-2.0-only OR BSD-2-Clause
Source0:        mlx5-rdma-%{version}.tar.gz
BuildArch:      noarch
Requires:       dkms, iproute, kmod, python3 >= 3.8

%description
The mlx5_rdma kernel module runs on the stock mlx5_core, and serves kernel
consumers and unmodified rdma-core over RoCE and InfiniBand. DKMS builds it
for each installed kernel.

Installing changes no card's driver. The mlx5-rdma command switches cards,
tests them, and decodes their errors.

%prep
%setup -q -n mlx5-rdma-%{version}

%install
packaging/install %{buildroot}

%preun
dkms remove -m mlx5-rdma -v %{version} --all || :
if [ "$1" = 0 ]; then mlx5-rdma disable --next-boot || :; fi

%posttrans
# By now an upgrade has removed the old version.
/usr/src/mlx5-rdma-%{version}/packaging/dkms-install-all %{version}

%files
%license LICENSE
%doc /usr/share/doc/mlx5-rdma
/usr/bin/mlx5-rdma
/usr/lib/dracut/dracut.conf.d/50-mlx5-rdma.conf
/usr/share/mlx5-rdma
/usr/share/man/man8/mlx5-rdma.8*
/usr/src/mlx5-rdma-%{version}
