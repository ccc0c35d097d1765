#include "sim/engine/actors.hpp"

#include <sys/mman.h>

#include <array>
#include <cmath>
#include <csignal>
#include <deque>
#include <exception>
#include <new>
#include <optional>
#include <simgrid/kernel/resource/Model.hpp>
#include <simgrid/s4u/Actor.hpp>
#include <simgrid/s4u/Semaphore.hpp>
#include <string>

#include "sim/engine/devices.hpp"

namespace pinsim {
namespace {

constexpr Bytes stack_bytes = 128 * KiB;

// SimGrid aborts if it cannot have a stack, so see first whether there is room for one and to spare.
void require_room_for_stack() {
  constexpr std::size_t bytes = stack_bytes + 8 * MiB;
  void* room = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) throw std::bad_alloc();
  munmap(room, bytes);
}

}  // namespace

struct Actors::Actor {
  s4u::SemaphorePtr turn = s4u::Semaphore::create(0);
};

struct Actors::State {
  EventQueue& events;
  std::unique_ptr<s4u::Engine> engine;
  s4u::Host* host = nullptr;
  std::optional<Devices> devices;
  std::deque<Actor*> woken;
  bool stopping = false;
  std::exception_ptr fault;

  // An exception that leaves an actor or a model would abort. catch (...) would swallow SimGrid's kill.
  template <class Code>
  void guarded(const Code& code) {
    try {
      code();
    } catch (const std::exception&) {
      if (!fault) fault = std::current_exception();
      stopping = true;
    }
  }
};

class Actors::LinuxModel : public simgrid::kernel::resource::Model {
 public:
  LinuxModel(State& state, std::function<void()> on_end)
      : Model("linux"), state_(state), on_end_(std::move(on_end)) {}

  // So SimGrid asks its disks and links first, and tells this model how far it may look ahead.
  bool next_occurring_event_is_idempotent() override { return false; }

  double next_occurring_event(double others_in_s) override {
    if (!on_end_) return -1;
    EventQueue& events = state_.events;
    const double clock_s = s4u::Engine::get_clock();
    const bool others = others_in_s >= 0;
    const Nanos horizon =
        others ? std::max<Nanos>(events.now(), std::llround(std::min<double>((clock_s + others_in_s) * second,
                                                                             longest_run_ns)))
               : longest_run_ns;
    if (state_.woken.empty() && !state_.stopping) state_.guarded([&] { events.fire_until(horizon); });
    if (state_.woken.empty() && !state_.stopping) {
      if (horizon < longest_run_ns) {
        events.run_until(horizon);
        return others_in_s;
      }
      state_.stopping = true;
    }
    const double ours_in_s = std::max(0.0, to_seconds(events.now()) - clock_s);
    return others ? std::min(ours_in_s, others_in_s) : ours_in_s;
  }

  void update_actions_state(double /*now*/, double /*delta*/) override {
    if (!on_end_) return;
    if (state_.stopping) return std::exchange(on_end_, nullptr)();
    if (state_.woken.empty()) return;
    state_.woken.front()->turn->release();
    state_.woken.pop_front();
  }

 private:
  State& state_;
  std::function<void()> on_end_;
};

Actors::Actors(EventQueue& events, const DeviceSpecs& devices) : state_(std::make_unique<State>(events)) {
#ifdef PINSIM_SANITIZE
  std::string contexts = "--cfg=contexts/factory:thread";  // the sanitizers cannot follow the others' stacks
#else
  std::string contexts = "--cfg=contexts/stack-size:" + std::to_string(stack_bytes / KiB);
#endif
  std::string name = "pinsim";
  std::string quiet = "--log=root.thres:error";
  std::string exact_links = "--cfg=network/model:CM02";
  std::string no_acknowledgements = "--cfg=network/crosstraffic:0";
  std::array arguments{name.data(),
                       quiet.data(),
                       contexts.data(),
                       exact_links.data(),
                       no_acknowledgements.data(),
                       static_cast<char*>(nullptr)};
  int count = static_cast<int>(arguments.size()) - 1;

  const auto on_interrupt = std::signal(SIGINT, SIG_DFL);
  state_->engine = std::make_unique<s4u::Engine>(&count, arguments.data());
  std::signal(SIGINT, on_interrupt);  // SimGrid's own handler would exit with 1

  Platform platform(*state_->engine);
  state_->host = platform.add_host("host");
  state_->devices.emplace(devices, platform, *state_->host);
  state_->host->seal();
  platform.seal();
}

Actors::~Actors() = default;

Actors::Actor& Actors::create(std::function<void()> body) {
  require_room_for_stack();
  auto actor = std::make_shared<Actor>();
  s4u::Actor::init("thread", state_->host)->start([this, actor, body = std::move(body)] {
    block(*actor);
    state_->guarded(body);
  });
  return *actor;
}

void Actors::block(Actor& self) { self.turn->acquire(); }

void Actors::wake(Actor& actor) {
  state_->woken.push_back(&actor);
  state_->events.interrupt();
}

void Actors::transfer(const Transfer& transfer) const { state_->devices->transfer(transfer); }

void Actors::stop() {
  state_->stopping = true;
  state_->events.interrupt();
}

void Actors::run(const std::function<void()>& take_results) {
  Actor& supervisor = create([] { s4u::Actor::kill_all(); });
  state_->engine->add_model(std::make_shared<LinuxModel>(*state_, [&] {
    if (!state_->fault) state_->guarded(take_results);
    supervisor.turn->release();
  }));
  state_->engine->run();
  if (state_->fault) std::rethrow_exception(state_->fault);
}

}  // namespace pinsim
