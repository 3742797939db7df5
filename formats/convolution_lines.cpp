#include <fmt/format.h>

#include <algorithm>

#include "formats/lines.h"
#include "formats/problem_set.h"
#include "formats/text.h"
#include "formats/vocabulary.h"

namespace hone::formats {
namespace {

// rocMLIR writes 0 and 1 for H and W, and a G that is harmless just before the letter it splits.
v1::Conv::Layout layout_named(const std::string& name, char split, int groups) {
  std::string order = name;
  std::replace(order.begin(), order.end(), '0', 'h');
  std::replace(order.begin(), order.end(), '1', 'w');
  const size_t g = order.find('g');
  if (g != std::string::npos && (groups == 1 || order[g + 1] == split)) order.erase(g, 1);
  if (order == "nchw") return v1::Conv::NCHW;
  if (order == "nhwc") return v1::Conv::NHWC;
  throw Unsupported("the layout " + excerpt(name));
}

void read_layout(Flags& flags, v1::Conv& conv) {
  const int groups = conv.groups();
  const auto input = layout_named(flags.word({"-I", "--in_layout"}, "nchw"), 'c', groups);
  const auto filter = layout_named(flags.word({"-f", "--fil_layout"}, "nchw"), 'n', groups);
  const auto output = layout_named(flags.word({"-O", "--out_layout"}, "nchw"), 'c', groups);
  const bool same_bytes = conv.weight(1) == 1 || (conv.weight(2) == 1 && conv.weight(3) == 1);
  if (input != output || (input != filter && !same_bytes)) throw Unsupported("mixed layouts");
  conv.set_layout(input);
}

// MIOpen's "same" pads both sides alike, unlike TensorFlow's.
void apply_pad_mode(const std::string& mode, v1::Conv& conv) {
  if (!one_of(mode, {"default", "same", "valid"})) {
    throw std::invalid_argument(fmt::format("--pad_mode: '{}' is unknown", excerpt(mode)));
  }
  const bool undilated = conv.dilation(0) == 1 && conv.dilation(1) == 1;
  const bool pointwise = conv.weight(2) == 1 && conv.weight(3) == 1;
  if (mode == "default" || !(undilated || pointwise)) return;
  for (int axis = 0; axis < 2; ++axis) {
    const int stride = std::max(conv.stride(axis), 1);
    const int remainder = conv.input(2 + axis) % stride;
    const int64_t total = int64_t{conv.weight(2 + axis)} - (remainder == 0 ? stride : remainder);
    const int pad = mode == "same" ? narrowed(std::max<int64_t>(total, 0) / 2) : 0;
    conv.set_padding(axis, pad);
    conv.set_padding(axis + 2, pad);
  }
}

void require_plain_forward(Flags& flags) {
  const std::string mode = flags.word({"-m", "--mode"}, "conv");
  if (mode == "trans") throw Unsupported("transposed convolution");
  if (mode != "conv") {
    throw std::invalid_argument(fmt::format("--mode: '{}' is unknown", excerpt(mode)));
  }
  const int directions = flags.extent({"-F", "--forw"}, 0);
  if (directions != 0 && directions % 2 == 0) throw Unsupported("backward convolution");
  if (flags.extent({"-_", "--spatial_dim"}, 2) != 2) throw Unsupported("3-D convolution");
  if (flags.extent({"-Z", "--tensor_vect"}, 0) != 0) throw Unsupported("vectorised layout");
  if (flags.real({"-r", "--pad_val"}, 0) != 0) throw Unsupported("padding other than zero");
  if (flags.word({"-U", "--in_cast_type"}, "-1") != "-1" ||
      flags.word({"-R", "--wei_cast_type"}, "-1") != "-1" ||
      flags.word({"-T", "--out_cast_type"}, "-1") != "-1") {
    throw Unsupported("cast types");
  }
}

v1::Conv read_convolution(Flags& flags) {
  const int channels = flags.extent({"-c", "--in_channels"}, 3);
  const int groups = std::max(flags.extent({"-g", "--group_count"}, 1), 1);
  v1::Conv conv;
  conv.set_groups(groups);
  conv.add_input(flags.extent({"-n", "--batchsize"}, 100));
  conv.add_input(channels);
  conv.add_input(flags.extent({"-H", "--in_h"}, 32));
  conv.add_input(flags.extent({"-W", "--in_w"}, 32));
  conv.add_weight(flags.extent({"-k", "--out_channels"}, 32));
  conv.add_weight(std::max(channels / groups, 1));
  conv.add_weight(flags.extent({"-y", "--fil_h"}, 3));
  conv.add_weight(flags.extent({"-x", "--fil_w"}, 3));
  conv.add_stride(flags.extent({"-u", "--conv_stride_h"}, 1));
  conv.add_stride(flags.extent({"-v", "--conv_stride_w"}, 1));
  conv.add_dilation(flags.extent({"-l", "--dilation_h"}, 1));
  conv.add_dilation(flags.extent({"-j", "--dilation_w"}, 1));
  const int pad_h = flags.extent({"-p", "--pad_h"}, 0);
  const int pad_w = flags.extent({"-q", "--pad_w"}, 0);
  for (const int pad : {pad_h, pad_w, pad_h, pad_w}) conv.add_padding(pad);
  apply_pad_mode(flags.word({"-z", "--pad_mode"}, "default"), conv);
  read_layout(flags, conv);
  return conv;
}

}  // namespace

ParsedLine parse_convolution(std::string_view operation, Flags& flags) {
  const std::string word = lowered(operation);
  std::vector<v1::DataType> types{v1::F32, v1::F16, v1::BF16};
  if (word.starts_with("conv")) {
    types = {word == "conv" ? v1::F32 : data_type_named(word.substr(4))};
  } else if (!word.empty()) {
    throw Unsupported("the MIOpen operator " + excerpt(word));
  }
  if (flags.has({"-gemmO"})) throw Unsupported("fused GEMMs or attention");
  require_plain_forward(flags);

  v1::Problem problem;
  *problem.mutable_conv() = read_convolution(flags);
  if (flags.extent({"-b", "--bias"}, 0) != 0) append_step(problem, v1::EpilogueStep::BIAS);
  std::vector layouts{problem.conv().layout()};
  if (word.empty() && !flags.has({"-I", "-f", "-O"})) layouts.push_back(v1::Conv::NHWC);

  ParsedLine parsed;
  for (const v1::DataType type : types) {
    for (const v1::Conv::Layout layout : layouts) {
      problem.set_dtype(type);
      problem.mutable_conv()->set_layout(layout);
      parsed.problems.push_back(problem);
    }
  }
  // clang-format off
  flags.report_unknown(
      {"-t", "--time", "-i", "--iter", "-V", "--verify", "-C", "--verification_cache", "-w",
       "--wall", "-s", "--search", "-P", "--printconv", "-o", "--dump_output", "-d", "--in_data",
       "-e", "--weights", "-a", "--in_bias", "-D", "--dout_data", "-S", "--solution", "-G",
       "--gpualloc", "-M", "-L", "--vector_length", "-!", "--in_d", "-@", "--fil_d", "-$",
       "--pad_d", "-#", "--conv_stride_d", "-^", "--dilation_d", "-Y", "--trans_output_pad_h", "-X",
       "--trans_output_pad_w", "-%", "--trans_output_pad_d"},
      parsed.notices);
  // clang-format on
  return parsed;
}

}  // namespace hone::formats
