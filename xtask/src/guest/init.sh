#!/bin/busybox sh
# The guest's only program. One workload spins on each CPU, and only `inside` is in the cgroup.
export PATH=/bin HOME=/tmp
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp /etc
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t tracefs tracefs /sys/kernel/tracing
mount -t cgroup2 cgroup /sys/fs/cgroup
echo 'guest:x:1000:1000::/tmp:/bin/sh' >/etc/passwd
chmod 777 /tmp
cd /tmp

cp /bin/ferf inside
cp /bin/ferf outside
# The root hands on `perf_event` only once it hands on some other controller.
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/box
taskset -c 0 ./inside test -w noploop 9999 &
echo $! >/sys/fs/cgroup/box/cgroup.procs
taskset -c 1 su guest -c 'exec ./outside test -w noploop 9999' &
sleep 3

failed=
# check PATTERN COMMAND [ABSENT]: what the command prints has the one pattern and not the other.
check() {
    eval "$2" >log 2>&1
    if grep -Eq "$1" log && ! { [ -n "$3" ] && grep -Eq "$3" log; }; then
        echo "ok: $2"
    else
        echo "FAILED: $2"
        head -n 30 log
        failed=yes
    fi
}
profile() { ferf record -N -F 200 -o perf.data "$@" sleep 2 && ferf report --stdio -i perf.data -g none -s dso,sym; }

check 'inside +\[\.\] noploop' 'profile -a -g'
check 'outside +\[\.\] noploop' 'ferf report --stdio -i perf.data -g none -s dso,sym'
check '\[k\] [a-z_]{6}' 'ferf report --stdio -i perf.data -g none -s sym'
check 'outside +\[\.\] noploop' 'profile -C 1' inside
check 'inside +\[\.\] noploop' 'profile -a -e cpu-clock -G box' outside
check 'outside +\[\.\] noploop' 'profile -u guest' inside
check '^ +[0-9.]+% +/box' 'profile -a --all-cgroups >/dev/null && ferf report --stdio -i perf.data -s cgroup'
check 'offcpu-time' 'profile -a --off-cpu'
check 'noploop' 'ferf record -F 200 -a -z -o - sleep 1 | ferf script -i -'
check 'sleep:[0-9]+ +\|' 'ferf sched record -o perf.data sleep 1 && ferf sched latency -i perf.data'
check '^CPU1,[1-9].*cpu-clock' 'ferf stat -a -A -x , -e cpu-clock sleep 1'
check '^[1-9].*cpu-clock,box' 'ferf stat -a -x , -e cpu-clock -G box sleep 1'
check 'sleep/[0-9]+ .*nanosleep' 'ferf trace -a -e "*nanosleep" sleep 1'
check 'perf_event_paranoid' 'su guest -c "ferf record -a -o own.data true"'

[ -n "$failed" ] || echo 'all checks passed'
poweroff -f
