// pinsim generate: the man page and bash completion, made from the commands' own declarations.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sim/cli/command.hpp"
#include "sim/io/configs.hpp"
#include "sim/io/output_file.hpp"
#include "sim/io/text.hpp"

namespace pinsim {
namespace {

// An option's target dangles once this returns; only its type is of use.
std::deque<Option> options_of(const CommandType& type) {
  Options options;
  type.make()->declare(options);
  return options.all;
}

bool is_positional(const Option& option) { return !option.names.starts_with('-'); }
bool is_flag(const Option& option) { return std::holds_alternative<bool*>(option.target); }

std::string roff(std::string_view text) {
  std::string escaped = "\\&";  // so that a leading dot is text
  for (const char letter : text) {
    switch (letter) {
      case '\\': escaped += "\\e"; break;
      case '-': escaped += "\\-"; break;
      case '\'': escaped += "\\(aq"; break;
      case '`': escaped += "\\(ga"; break;
      default: escaped += letter;
    }
  }
  return escaped;
}

std::string man_section(const CommandType& type) {
  std::string operands;
  std::string list;
  for (const Option& option : options_of(type)) {
    if (is_positional(option)) {
      operands += option.is_required ? " " + option.names : " [" + option.names + "]";
      if (std::holds_alternative<std::vector<std::string>*>(option.target)) operands += "...";
    }
    const std::string value =
        option.choices.empty() ? option.value_name : fmt::to_string(fmt::join(option.choices, "|"));
    const bool shows_value = !is_flag(option) && (!is_positional(option) || !option.choices.empty());
    list += fmt::format(".TP\n\\fB{}\\fR{}\n{}\n",
                        roff(fmt::to_string(fmt::join(split(option.names, ','), ", "))),
                        shows_value ? " \\fI" + roff(value) + "\\fR" : "", roff(option.help));
  }
  std::string examples;
  for (const std::string& line : split(trimmed(type.examples), '\n')) examples += roff(line) + '\n';
  return fmt::format(".SS pinsim {} [OPTION]...{}\n{}\n{}.PP\n.EX\n{}.EE\n", type.name, operands,
                     roff(type.summary), list, examples);
}

std::string man_page() {
  std::string page = R"(.TH PINSIM 1 "" "pinsim )" PINSIM_VERSION R"(" "User Commands"
.ad l
.SH NAME
pinsim \- simulate multithreaded page pinning and CFS bandwidth control in Linux
.SH SYNOPSIS
.B pinsim
.I COMMAND
[\fIOPTION\fR]...
.SH DESCRIPTION
A scenario is a YAML file that describes a machine, a kernel, cgroups and jobs.
Wherever one is expected, give its path, the name of a shipped example, or \- for standard input.
Results go to standard output, and progress and warnings to standard error.
.SH COMMANDS
)";
  for (const CommandType& type : command_types()) page += man_section(type);
  return page + R"(.SH EXIT STATUS
.TP
0
It ran, even if a simulated job failed.
.TP
1
A check failed, or nothing meets the conditions.
.TP
2
Bad input.
.TP
3
An internal fault.
.SH FILES
Under the prefix that pinsim is installed in:
.TP
.I share/pinsim/configs
Machines, kernels, examples and studies.
.TP
.I share/pinsim/scenario.schema.json
The JSON Schema of a scenario, for editors.
.TP
.I share/doc/pinsim
The manual.
)";
}

// What may stand as an operand, besides a file.
std::vector<std::string> operand_words(const Option& option) {
  if (option.names == "SCENARIO") return config_names("examples");
  if (option.names == "STUDY") return config_names("studies");
  return option.choices;
}

std::string bash_case(const CommandType& type) {
  std::vector<std::string> names = {"--help"};
  std::vector<std::string> operands;
  std::string values;
  for (const Option& option : options_of(type)) {
    if (is_positional(option)) {
      std::ranges::copy(operand_words(option), std::back_inserter(operands));
      continue;
    }
    const std::vector<std::string> spellings = split(option.names, ',');
    names.insert(names.end(), spellings.begin(), spellings.end());
    if (is_flag(option)) continue;
    const std::vector<std::string> words =
        option.names == "--machine" ? config_names("machines") : option.choices;
    values += fmt::format("        {}) words='{}' files={} ;;\n", fmt::join(spellings, " | "),
                          fmt::join(words, " "), option.choices.empty() ? "yes" : "no");
  }
  return fmt::format(
      "    {})\n      options='{}'\n      case $previous in\n{}        *) words='{}' ;;\n      esac\n      "
      ";;\n",
      type.name, fmt::join(names, " "), values, fmt::join(operands, " "));
}

std::string bash_completion() {
  std::vector<std::string_view> names;
  std::string cases;
  for (const CommandType& type : command_types()) {
    names.push_back(type.name);
    cases += bash_case(type);
  }
  return fmt::format(R"(# Bash completion for pinsim, from `pinsim generate bash-completion`.
_pinsim() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}}
  local command='' words='' options='--help --version' files=yes
  ((COMP_CWORD > 1)) && command=${{COMP_WORDS[1]}}
  case $command in
    '') words='{}' files=no ;;
{}  esac
  [[ $current == -* ]] && words=$options files=no
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current"; [[ $files == no ]] || compgen -f -- "$current")
}}
complete -o filenames -F _pinsim pinsim
)",
                     fmt::join(names, " "), cases);
}

class GenerateCommand : public Command {
 public:
  void declare(Options& options) override {
    options.add("WHAT", "", what_, "man or bash-completion").required().one_of({"man", "bash-completion"});
    options.add("-o,--output", "FILE", output_, "Write to this file");
  }

  int run() override {
    write_file(output_, what_ == "man" ? man_page() : bash_completion());
    return exit_ok;
  }

 private:
  std::string what_;
  std::string output_;
};

}  // namespace

CommandType generate_command() {
  return {"generate", "Write the man page or the bash completion",
          "pinsim generate man | man -l -\n"
          "source <(pinsim generate bash-completion)",
          make_command<GenerateCommand>};
}

}  // namespace pinsim
