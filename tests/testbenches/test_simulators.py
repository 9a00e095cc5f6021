"""The three simulators and their shared harness, on a stand-in chip that bridges host to DRAM."""

import re
import shutil
from functools import cache

import numpy as np
import pytest
from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from warpfront_hdl.axi import SLVERR, Axi4, Axi4Lite
from warpfront_hdl.replicate import Replicated
from warpfront_spec.config import MB, configure
from warpfront_spec.errors import ConfigError, DeviceFault, LaunchError
from warpfront_testbenches.engines.simulators import make_simulator
from warpfront_testbenches.engines.waveform import Waveform

CONFIG = configure("gcn", "tiny", dram_latency=30, dram_port_bytes=16, memory_bytes=MB)
TIMER, CLOCK, DEAD, REFUSED = 0, 4, 8, 12

needs_verilator = pytest.mark.skipif(not shutil.which("verilator"), reason="no Verilator")
NAMES = ["native", "amaranth", pytest.param("verilator", marks=needs_verilator)]


class Accumulator(wiring.Component):
    def __init__(self):
        super().__init__({"step": In(32), "total": Out(32)})

    def elaborate(self, platform):
        m = Module()
        m.d.sync += self.total.eq(self.total + self.step)
        return m


class Bridge(wiring.Component):
    """Writing TIMER raises `irq` that many clocks later; each of those clocks is traced."""

    def __init__(self):
        bus = Axi4(CONFIG.dram_port_bytes, 4)
        ports = {"control": In(Axi4Lite(12)), "host": In(bus), "dram": Out(bus), "irq": Out(1)}
        super().__init__(ports | {"trace_tick_valid": Out(1), "trace_tick": Out(96)})

    def elaborate(self, platform):
        m, control = Module(), self.control
        connect(m, flipped(self.host), flipped(self.dram))
        clock, timer = Signal(32), Signal(32)
        m.d.sync += clock.eq(clock + 1), control.bvalid.eq(0), control.rvalid.eq(0)
        m.submodules.sums = sums = Replicated(Accumulator, 2)
        m.d.comb += sums.en.eq(timer != 0), sums.step.eq(Cat(timer, ~timer))
        m.d.comb += self.trace_tick_valid.eq(timer != 0), self.trace_tick.eq(Cat(timer, sums.total))
        with m.If(timer != 0):
            m.d.sync += timer.eq(timer - 1), self.irq.eq(timer == 1)
        with m.If(control.awvalid & control.wvalid & (control.awaddr != DEAD)):
            m.d.comb += control.awready.eq(1), control.wready.eq(1)
            m.d.sync += control.bvalid.eq(1), timer.eq(control.wdata), self.irq.eq(0)
        m.d.comb += control.arready.eq(1)
        with m.If(control.arvalid):
            m.d.sync += control.rvalid.eq(1), control.rdata.eq(clock)
            m.d.sync += control.rresp.eq((control.araddr == REFUSED) * SLVERR)
        return m


@cache
def built(name):
    return make_simulator(CONFIG, name, Bridge)


def fresh(name):
    simulator = built(name)
    simulator.select_trace(())
    simulator.reset()
    return simulator


def clocks_to_read(simulator, address, size=16):
    before = simulator.read_register(CLOCK)
    simulator.read_memory(address, size)
    return simulator.read_register(CLOCK) - before - 3


@pytest.mark.parametrize("name", NAMES)
def test_copies_of_any_alignment_touch_only_their_bytes(name):
    simulator, rng = fresh(name), np.random.default_rng(1)
    expected = simulator.memory[:16384].copy()
    for address, size in [(0, 16), (5, 1), (4090, 13), (100, 0), (4001, 4500)]:
        data = expected[address : address + size] = rng.integers(1, 256, size, np.uint8)
        simulator.write_memory(address, data)
        assert np.array_equal(simulator.read_memory(address, size), data)
    assert np.array_equal(simulator.memory[:16384], expected)


@pytest.mark.parametrize("name", NAMES)
def test_dram_latency_follows_the_open_row_until_reset(name):
    simulator = fresh(name)
    idle, hit, conflict = 40, 30, 50
    assert [clocks_to_read(simulator, at) for at in (0, 64, 2048, 32768)] == [
        idle,
        hit,
        idle,
        conflict,
    ]
    assert clocks_to_read(simulator, 32768, 160) == hit + 9
    simulator.reset()
    assert simulator.read_register(CLOCK) == 0
    assert clocks_to_read(simulator, 32768) == idle


@pytest.mark.parametrize("name", NAMES)
def test_a_run_stops_at_the_interrupt_and_traces_what_is_selected(name):
    simulator = fresh(name)
    simulator.select_trace(["tick"])
    simulator.write_register(TIMER, 50)
    assert (simulator.run(20), simulator.irq) == (20, False)
    assert (simulator.run(1000), simulator.irq, simulator.run(5)) == (29, True, 0)
    timer = np.arange(50, 0, -1, dtype=np.uint32)
    totals = [np.cumsum(step, dtype=np.uint32) - step for step in (timer, ~timer)]
    assert np.array_equal(simulator.take_trace()["tick"], np.stack([timer, *totals], axis=1))
    assert simulator.take_trace()["tick"].shape == (0, 3)


@pytest.mark.parametrize("name", NAMES)
def test_bus_failures_raise(name):
    simulator = fresh(name)
    with pytest.raises(DeviceFault, match="control bus answered a read"):
        simulator.read_register(REFUSED)
    with pytest.raises(DeviceFault, match="host bus answered a write"):
        simulator.write_memory(MB - 8, np.zeros(32, np.uint8))
    with pytest.raises(DeviceFault, match="host bus answered a read"):
        simulator.read_memory(MB, 4)
    with pytest.raises(DeviceFault, match="unanswered"):
        simulator.write_register(DEAD, 0)


def test_a_full_trace_buffer_ends_a_run_and_loses_nothing():
    simulator = fresh("native")
    simulator.select_trace(["tick"])
    simulator.write_register(TIMER, 800_000)
    assert simulator.run(10**6) < 799_999
    while not simulator.irq:
        simulator.run(10**6)
    assert np.array_equal(simulator.take_trace()["tick"][:, 0], np.arange(800_000, 0, -1))


def values_in(vcd, scope, name):
    text = vcd.read_text()
    code = re.search(rf"\$scope module {scope} .*?\$var wire \d+ (\S+) {name} ", text, re.S)[1]
    return [int(bits, 2) for bits in re.findall(rf"^b([01]+) {re.escape(code)}$", text, re.M)]


@pytest.mark.parametrize("name", NAMES)
def test_waveforms_start_at_any_time_and_see_into_copies(name, tmp_path):
    simulator = fresh(name)
    for before in (0, 6):
        simulator.record_vcd(Waveform(tmp_path / "run.vcd"))
        simulator.write_register(TIMER, 3)
        simulator.run(10)
        simulator.read_register(CLOCK)
        simulator.record_vcd(None)
        totals = [before + total for total in (0, 3, 5, 6)]
        assert values_in(tmp_path / "run.vcd", "copy0", "total") == totals
    with pytest.raises(LaunchError, match="cannot write"):
        simulator.record_vcd(Waveform(tmp_path / "missing" / "third.vcd"))


def test_bad_requests_are_refused(monkeypatch, tmp_path):
    simulator = fresh("native")
    with pytest.raises(LaunchError, match="not the address of a register"):
        simulator.read_register(4096)
    with pytest.raises(LaunchError, match="leaves the address space"):
        simulator.read_memory(2**32 - 2, 4)
    with pytest.raises(ConfigError, match="unknown trace channel 'tock'"):
        simulator.select_trace(["tock"])
    with pytest.raises(ConfigError, match="unknown simulator"):
        make_simulator(CONFIG, "icarus")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ConfigError, match="needs Verilator"):
        make_simulator(CONFIG, "verilator")


def test_dram_stalls_delay_copies_by_their_seed_and_change_no_byte():
    data = np.random.default_rng(0).integers(256, size=20_000, dtype=np.uint8)

    def clocks(seed):
        chip = fresh("native")
        chip.memory[:] = 0
        chip.stall_dram(seed)
        chip.write_memory(3, data)
        writing = chip.read_register(CLOCK)
        assert np.array_equal(chip.read_memory(3, data.size), data)
        chip.stall_dram(None)
        return writing, chip.read_register(CLOCK) - writing

    free, stalled, again, other = map(clocks, (None, 0, 0, 1))
    assert stalled == again != other
    assert all(slow > 1.2 * fast for slow, fast in zip(stalled, free, strict=True))
