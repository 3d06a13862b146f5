#include "job/signals.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace torcc {
namespace {

std::atomic<int> caught = 0;

}  // namespace

void catch_stop_signals() {
  for (const int number : {SIGUSR1, SIGTERM, SIGINT}) {
    struct sigaction action {};
    action.sa_handler = [](int signal) { caught = signal; };
    action.sa_flags = SA_RESTART | (number == SIGINT ? SA_RESETHAND : 0);
    sigaction(number, &action, nullptr);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // A write beyond `ulimit -f` then fails as on a full disk.
}

int caught_signal() { return caught; }

}  // namespace torcc
