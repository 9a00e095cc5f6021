// The board's top under Verilator. Standard input is its receive pin, and standard output its
// transmit pin, bit by bit. It ends when its input does, or its parent.

#include <poll.h>
#include <unistd.h>

#include "Board.h"

static Board board;

static void tick() {
    board.clk = 0;
    board.eval();
    board.clk = 1;
    board.eval();
}

// Runs one bit's time, and passes on any byte that the board completes.
static void send_bit(int level) {
    static int clocks = -1, byte;
    board.rx = level;
    for (int n = 0; n < DIVISOR; n++) {
        tick();
        if (clocks < 0 && board.tx)
            continue;
        if (++clocks % DIVISOR != DIVISOR / 2)
            continue;
        if (clocks / DIVISOR < 9) {
            byte = (byte >> 1 | board.tx << 7) & 0xff;
        } else {
            unsigned char whole = byte;
            if (write(STDOUT_FILENO, &whole, 1) < 0)
                _exit(0);
            clocks = -1;
        }
    }
}

int main() {
    const pid_t parent = getppid();
    board.rst = 1;
    send_bit(1);
    board.rst = 0;
    for (int idle = 0; getppid() == parent;) {
        // With `irq` high the chip has nothing to do, so the host's processor may rest too.
        idle = board.busy || !board.irq ? 0 : idle + 1;
        pollfd input = {STDIN_FILENO, POLLIN, 0};
        unsigned char byte;
        if (poll(&input, 1, idle > RESTLESS_BYTES ? 100 : 0) <= 0) {
            for (int bit = 0; bit < 10; bit++)
                send_bit(1);
        } else if (read(STDIN_FILENO, &byte, 1) == 1) {
            for (int bit = 0; bit < 10; bit++)
                send_bit((1 << 9 | byte << 1) >> bit & 1);
            idle = 0;
        } else {
            break;
        }
    }
}
