// The tuning database. Any number of threads and processes may use one file at once, and readers
// never wait for the writer. Everything here throws db::Error.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "db/error.h"
#include "db/record.h"

namespace hone::db {

class Connection;
class ConnectionPool;
class Mirror;

// Letting go of it hands the connection back to its pool, which ends its transaction.
using Lease = std::unique_ptr<Connection, std::function<void(Connection*)>>;

// Which of a record's large parts to read.
struct Parts {
  bool code_object = false;
  bool source = false;
  bool candidates = false;
};
inline constexpr Parts kWhole{true, true, true};

// A record still in wire form, which a server can judge and pass on without parsing it.
struct Entry {
  std::string wire;
  Origin origin;
  v1::Effort effort{};
  bool cut_short = false;
  bool pinned = false;

  [[nodiscard]] v1::Record record() const;
};

struct DeviceCount {
  v1::Device device;
  int64_t records = 0;
};

// One transaction: it sees all that was committed before it was made, and does not change. It must
// not outlive its Store.
class Reader {
 public:
  explicit Reader(Lease lease, Mirror* mirror = nullptr)
      : lease_(std::move(lease)), mirror_(mirror) {}

  std::optional<Entry> find(const Key& key, Parts parts = {});
  std::optional<std::string> blob(const std::string& digest);

  // In the order of their keys, until `visit` returns false. A Writer may change records meanwhile.
  void for_each(Parts parts, const std::function<bool(const Key&, const v1::Record&)>& visit);

  // The nearest key on either side, or an empty one at the end. An empty `key` starts at an end.
  enum class Side { after, before };
  Key next_key(const Key& key, Side side = Side::after);

  // Kinds that have records.
  std::vector<DeviceCount> devices();

  // The distinct winners of the records most like this key's, nearest first, its own among them.
  std::vector<v1::Candidate> neighbours(const Key& key, size_t most);

  // Most wanted first, with how often each was looked up in `count`.
  std::vector<v1::Problem> misses(const v1::Device& device, v1::TimingMode mode, size_t most);

  // Throws if the file's structure is damaged. To stay quick it passes over a file of more than 64
  // MiB.
  void require_sound_structure();

  // Reads every byte. Returns what is wrong, up to a hundred lines.
  std::vector<std::string> check();

 protected:
  Connection& sql() { return *lease_; }

 private:
  Lease lease_;
  Mirror* mirror_;
};

// The one transaction that writes. Without `commit`, nothing changes.
class Writer : public Reader {
 public:
  using Reader::Reader;

  enum class Put { added, replaced, kept };

  // Stores a whole record unless the one there is as good.
  Put put(v1::Record record, const Judge& judge);
  // These two return whether there was such a record.
  bool remove(const Key& key);
  bool set_pinned(const Key& key, bool pinned);

  // New keys are dropped once `kMaxMisses` are noted.
  void note_misses(const std::vector<std::pair<Key, int64_t>>& lookups);
  void forget_miss(const Key& key);
  static constexpr int64_t kMaxMisses = 100'000;

  // Once this returns, the changes survive a crash or a power cut.
  void commit();

 private:
  void insert(const Key& key, v1::Record record);
};

enum class Access {
  read,
  write,
  create,  // Write, and make the file and its folder if need be.
};

// For a process that answers many short reads. Neither changes what a read sees, and each costs a
// thread.
struct Caching {
  // Reads within about this time of each other share a transaction, until anything is committed.
  std::chrono::milliseconds linger{};
  // The records, less their large parts, are held in memory if they fit this.
  size_t mirror_bytes = 0;
};

class Store {
 public:
  Store(const std::filesystem::path& file, Access access, Caching caching = {});
  ~Store();
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  // There are only a few connections, and long reads never take the last of them.
  enum class Length { brief, extended };
  Reader read(Length length = Length::brief);
  // Waits for the writer before it, in this process or another.
  Writer write();

  // Gives the room of removed records back to the file system.
  void compact();
  // Leaves one self-contained file, which can be read from a read-only volume. For a database that
  // nobody else has open.
  void seal() &&;

 private:
  ConnectionPool& writing();

  std::unique_ptr<ConnectionPool> writer_, readers_;
  std::unique_ptr<Mirror> mirror_;
};

}  // namespace hone::db
