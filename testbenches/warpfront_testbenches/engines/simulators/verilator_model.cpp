// Shows a Verilated chip to the harness as an array of words. ports.h lists the ports.

#include <cstdint>
#include <cstring>
#include <memory>

#include "Chip.h"
#include "verilated.h"

#define EXPORT extern "C" __attribute__((visibility("default")))

#if VM_TRACE
#include "verilated_vcd_c.h"

// Hands the text of a waveform to Python.
struct Recorder : VerilatedVcdFile {
    void (*writer)(const char *, size_t);
    uint64_t time = 0;
    VerilatedVcdC vcd{this};

    bool open(const std::string &) override { return true; }
    void close() override {}
    ssize_t write(const char *text, ssize_t size) override { return writer(text, size), size; }
};
#endif

struct Model {
    uint32_t *words;
    std::unique_ptr<VerilatedContext> context;
    std::unique_ptr<Chip> chip;
#if VM_TRACE
    std::unique_ptr<Recorder> recorder;
#endif
};

EXPORT void model_reset(Model *model) {
    // Verilator finds the context of the chip that it destroys through the thread.
    Verilated::threadContextp(model->context.get());
    model->chip.reset();
    model->context = std::make_unique<VerilatedContext>();
    model->context->threads(1);
    model->context->traceEverOn(VM_TRACE);
    model->chip = std::make_unique<Chip>(model->context.get());
}

EXPORT Model *model_create(uint32_t *words) {
    Model *model = new Model{words, std::make_unique<VerilatedContext>(), nullptr};
    model_reset(model);
    return model;
}

EXPORT void model_destroy(Model *model) {
    Verilated::threadContextp(model->context.get());
    delete model;
}

EXPORT void model_settle(Model *model) {
    Chip &chip = *model->chip;
#define INPUT(name, start) std::memcpy(&chip.name, model->words + start, sizeof chip.name);
#define OUTPUT(name, start)
#include "ports.h"
#undef INPUT
#undef OUTPUT
    chip.clk = 0;
    chip.eval();
#define INPUT(name, start)
#define OUTPUT(name, start) std::memcpy(model->words + start, &chip.name, sizeof chip.name);
#include "ports.h"
}

EXPORT void model_step(Model *model) {
#if VM_TRACE
    // One sample of each clock, with the inputs that its edge will see.
    if (Recorder *recorder = model->recorder.get())
        for (int level : {1, 0}) {
            model->chip->clk = level;
            recorder->vcd.dump(recorder->time);
            recorder->time += 5;
        }
#endif
    model->chip->clk = 1;
    model->chip->eval();
}

#if VM_TRACE
// Starts a waveform, or with no writer finishes it.
EXPORT void model_record(Model *model, void writer(const char *, size_t)) {
    if (model->recorder)
        model->recorder->vcd.close();
    model->recorder.reset(writer ? new Recorder : nullptr);
    if (writer) {
        model->recorder->writer = writer;
        model->chip->trace(&model->recorder->vcd, 99);
        model->recorder->vcd.open("waveform");
    }
}
#endif
