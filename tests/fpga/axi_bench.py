"""A cocotb test: cocotbext-axi's own models on all three buses, each channel stalling at random."""

import os
import pickle
import random
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiMaster, AxiRam, AxiResp


def stalls(seed):
    draw = random.Random(seed)
    while True:
        chance = draw.choice((0, 0.3, 0.8))
        yield from (draw.random() < chance for _ in range(draw.randint(1, 24)))


@cocotb.test(timeout_time=100, timeout_unit="us")
async def a_kernel_runs(dut):
    job = pickle.loads(Path(os.environ["JOB"]).read_bytes())
    clocking = {"clock": dut.aclk, "reset": dut.aresetn, "reset_active_level": False}
    dut.aresetn.value = 0
    cocotb.start_soon(Clock(dut.aclk, 10, "ns").start())
    await ClockCycles(dut.aclk, 2)
    control = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), **clocking)
    host = AxiMaster(AxiBus.from_prefix(dut, "s_axi"), **clocking)
    dram = AxiRam(AxiBus.from_prefix(dut, "m_axi"), size=2**32, **clocking)
    for n, model in enumerate((control, host, dram)):
        for side, names in ((model.write_if, ("aw", "w", "b")), (model.read_if, ("ar", "r"))):
            for name in names:
                getattr(side, f"{name}_channel").set_pause_generator(stalls(f"{n}{name}"))
    await ClockCycles(dut.aclk, 2)
    dut.aresetn.value = 1

    for address, data in job["before"].items():
        # In two parts, so that bursts begin and end within a word.
        cut = min(5, len(data) - 1)
        for at, part in ((address, data[:cut]), (address + cut, data[cut:])):
            assert (await host.write(at, part)).resp == AxiResp.OKAY
    for address, word in job["registers"].items():
        assert (await control.write(address, word.to_bytes(4, "little"))).resp == AxiResp.OKAY
    await RisingEdge(dut.irq)

    for address, word in job["expected"].items():
        assert await control.read_dword(address) == word
    assert (await control.read(0xFFC, 4)).resp == AxiResp.SLVERR
    address, data = job["result"]
    assert dram.read(address, len(data)) == data
    assert (await host.read(address + 3, len(data) - 3)).data == data[3:]
