"""Several faults at once."""
from tools.lab.stage import combine

combine("runqueue/pinned_spinners", "disk_full/preallocation")
combine("cpu_throttle/spinner_under_quota", "io_throttle/reads_over_iops_limit")
combine("net_out/shaper_on_router", "disk_write/flush_storm")
combine("page_in/waking_from_swap", "net_loss/requests_over_lossy_path")
combine("cache_thrash/lookups_in_small_cache", "net_in/slow_accept")

combine("runqueue/sorts_on_one_cpu", "io_throttle/dd_over_iops_limit", set_aside=True)
combine("cpu_throttle/compile_under_quota", "net_out/downloads_from_nginx", set_aside=True)
combine("cache_read/backup_with_tar", "disk_full/archives", set_aside=True)
combine("disk_read/surface_checks", "net_loss/pages_over_lossy_path", set_aside=True)
combine("page_out/sort_over_limit", "net_out/udp_into_short_queue", set_aside=True)
combine("cache_write/copying_with_dd", "cpu_throttle/short_quota_periods", set_aside=True)
combine("runqueue/pinned_spinners", "net_in/slow_accept", "disk_full/empty_files", set_aside=True)
combine("cpu_load/hashing", "disk_full/log_in_tmpfs", set_aside=True)
