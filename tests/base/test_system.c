// The default thread count, on copies of what Linux shows of control groups; the clock; entropy.
#include <limits.h>
#include <sched.h>
#include <string.h>
#include <time.h>

#include "base/system.h"
#include "support/testing.h"

static const char V2_MOUNTS[] =
    "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
    "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

static void put(const char *name, const char *text) {
    scratch_file(name, text, strlen(text));
}

TEST(a_container_sees_its_v2_quota_at_the_mount_point) {
    put("container/proc/self/mountinfo", V2_MOUNTS);
    put("container/proc/self/cgroup", "0::/\n");
    put("container/sys/fs/cgroup/cpu.max", "200000 100000\n");
    assert_int_equal(system_cpu_quota(scratch_path("container")), 2);
}

TEST(the_tightest_of_nested_groups_holds_rounded_up) {
    put("nested/proc/self/mountinfo", V2_MOUNTS);
    put("nested/proc/self/cgroup", "0::/pods/one/app\n");
    put("nested/sys/fs/cgroup/pods/cpu.max", "800000 100000\n");
    put("nested/sys/fs/cgroup/pods/one/cpu.max", "125000 50000\n");
    put("nested/sys/fs/cgroup/pods/one/app/cpu.max", "max 100000\n");
    put("nested/sys/fs/cgroup/pods/other/cpu.max", "100000 100000\n");
    assert_int_equal(system_cpu_quota(scratch_path("nested")), 3);
}

TEST(v1_is_found_where_only_a_part_of_the_tree_is_mounted) {
    put("v1/proc/self/mountinfo",
        "40 30 0:33 /docker/ab /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
        "41 30 0:34 /docker/ab /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n");
    put("v1/proc/self/cgroup", "5:cpuset:/docker/ab\n4:cpu,cpuacct:/docker/ab/job\n0::/\n");
    put("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    put("v1/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    assert_int_equal(system_cpu_quota(scratch_path("v1")), INT_MAX);
    put("v1/sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "50000\n");
    put("v1/sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
    assert_int_equal(system_cpu_quota(scratch_path("v1")), 1);
}

TEST(memory_is_the_machine_s_or_a_group_s_limit) {
    put("small/proc/self/mountinfo", V2_MOUNTS);
    put("small/proc/self/cgroup", "0::/pod/app\n");
    put("small/sys/fs/cgroup/pod/app/memory.max", "max\n");
    assert_int_equal(system_memory(scratch_path("small")), system_memory(scratch_path("nothing")));
    put("small/sys/fs/cgroup/pod/memory.max", "16777216\n");
    assert_int_equal(system_memory(scratch_path("small")), 16777216);
    put("old/proc/self/mountinfo", "41 30 0:34 / /memory ro - cgroup cgroup rw,memory\n");
    put("old/proc/self/cgroup", "4:cpu:/other\n3:memory:/job\n");
    put("old/memory/job/memory.limit_in_bytes", "8388608\n");
    assert_int_equal(system_memory(scratch_path("old")), 8388608);
}

TEST(missing_or_broken_files_mean_no_quota) {
    assert_int_equal(system_cpu_quota(scratch_path("nothing")), INT_MAX);
    put("broken/proc/self/mountinfo", "1 2 - cgroup2\n - cgroup\n1 2 3 / /c rw - cgroup2 none rw");
    put("broken/proc/self/cgroup", "nonsense\n0::/");
    put("broken/c/cpu.max", "100000 0\n");
    assert_int_equal(system_cpu_quota(scratch_path("broken")), INT_MAX);
}

TEST(the_default_thread_count_follows_affinity) {
    cpu_set_t before;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    const int quota = system_cpu_quota("");
    const int cpus = CPU_COUNT(&before);
    assert_int_equal(system_default_threads(), cpus < quota ? cpus : quota);
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(system_default_threads(), 1);
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
}

TEST(the_clock_counts_milliseconds) {
    const double start = system_milliseconds();
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    assert_in_range((uint64_t)(system_milliseconds() - start), 19, 15000);
}

TEST(entropy_differs_between_calls) {
    uint64_t first = 0;
    uint64_t second = 0;
    ASSERT_OK(system_entropy(&first, &error));
    ASSERT_OK(system_entropy(&second, &error));
    assert_int_not_equal(first, second);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_container_sees_its_v2_quota_at_the_mount_point),
        cmocka_unit_test(the_tightest_of_nested_groups_holds_rounded_up),
        cmocka_unit_test(v1_is_found_where_only_a_part_of_the_tree_is_mounted),
        cmocka_unit_test(memory_is_the_machine_s_or_a_group_s_limit),
        cmocka_unit_test(missing_or_broken_files_mean_no_quota),
        cmocka_unit_test(the_default_thread_count_follows_affinity),
        cmocka_unit_test(the_clock_counts_milliseconds),
        cmocka_unit_test(entropy_differs_between_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
