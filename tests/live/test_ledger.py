import json
import subprocess
import sys

CPU_USE = 1  # ACCOUNT_CPU_USE
NAMES = 3000


def test_owners_past_the_ledgers_size_still_add_up(stalldx):
    watch = stalldx.start("-j", "-d", "watch", "interval", "3s", "count", 2,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    watch.stdout.readline()
    subprocess.run([sys.executable, "-c", f"""if True:
        import time
        for number in range({NAMES}):
            with open("/proc/self/comm", "w") as comm:
                comm.write(f"owner{{number}}")
            until = time.process_time() + 0.0003
            while time.process_time() < until:
                pass
            time.sleep(0.00001)"""], check=True)
    charges = [charge for charge in json.loads(watch.communicate()[0])["detail"]["charges"]
               if charge["account"] == CPU_USE]
    named = [charge["amount"] for charge in charges if charge["comm"].startswith("owner")]
    [overflow] = [charge["amount"] for charge in charges if charge["comm"] == "(overflow)"]
    assert len(named) <= 2048 and sum(named) + overflow >= NAMES * 300_000
