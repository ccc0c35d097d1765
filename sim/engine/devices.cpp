#include "sim/engine/devices.hpp"

#include <simgrid/s4u/Actor.hpp>
#include <simgrid/s4u/Comm.hpp>
#include <simgrid/s4u/Disk.hpp>
#include <simgrid/s4u/Host.hpp>
#include <simgrid/s4u/Link.hpp>
#include <simgrid/s4u/NetZone.hpp>

namespace pinsim {

namespace s4u = simgrid::s4u;

Devices::Devices(const DeviceSpecs& specs, s4u::NetZone& zone, s4u::Host& host) : host_(&host) {
  for (const DeviceSpec& spec : specs.disks) {
    disks_[spec.name] = {.latency_s = to_seconds(spec.latency_ns),
                         .disk = host.create_disk(spec.name, spec.bandwidth, spec.bandwidth)->seal()};
  }
  for (const DeviceSpec& spec : specs.links) {
    s4u::Host* sender = zone.create_host("far end of " + spec.name, 1)->seal();
    links_[spec.name] = {.latency_s = to_seconds(spec.latency_ns), .sender = sender};
  }
  // A zone sizes its routing table at the first route, so every host must exist by then.
  for (const DeviceSpec& spec : specs.links) {
    const s4u::Link* link = zone.create_link("link " + spec.name, spec.bandwidth)->seal();
    zone.add_route(links_[spec.name].sender->get_netpoint(), host.get_netpoint(), nullptr, nullptr,
                   {s4u::LinkInRoute(link)});
  }
}

// Latency is a sleep: SimGrid's disks have none, and on its links it would bring in a TCP window.
void Devices::transfer(const Transfer& transfer) const {
  const Device& device = (transfer.kind == DeviceKind::disk ? disks_ : links_).at(transfer.device);
  if (device.latency_s > 0) s4u::this_actor::sleep_for(device.latency_s);
  if (device.disk != nullptr) {
    device.disk->read(transfer.bytes);
  } else {
    s4u::Comm::sendto(device.sender, host_, transfer.bytes);
  }
}

}  // namespace pinsim
