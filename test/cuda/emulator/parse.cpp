// Reads PTX: kernels that call nothing, with their parameters, registers, and shared and local arrays.
#include "emulator.h"

namespace {

struct Parser {
  const char *at;
  u32 line = 1;
  std::string token;

  CUfunc_st *function = nullptr;
  std::map<std::string, u32> registers;
  std::map<std::string, u64> addresses;
  std::map<std::string, size_t> labels;
  std::vector<std::pair<size_t, std::string>> branches;

  static bool isInWord(char letter) { return isalnum(letter) || (letter && strchr("_$%.:", letter)); }

  // Gives the current token, and moves on to the next.
  std::string take() {
    std::string taken = token;
    while (isspace(*at) || (at[0] == '/' && at[1] == '/')) {
      if (*at == '/') at += strcspn(at, "\n");
      else line += *at++ == '\n';
    }
    const char *start = at;
    while (isInWord(*at)) at++;
    if (at == start && *at) at++;
    token.assign(start, at);
    if (taken.empty() && token.empty()) fail(CUDA_ERROR_INVALID_PTX, "the PTX ends too soon");
    return taken;
  }

  bool accept(const char *text) { return token == text && (take(), true); }

  void expect(const char *text) {
    if (!accept(text)) fail(CUDA_ERROR_INVALID_PTX, "line %u: expected `%s`, found `%s`", line, text, token.c_str());
  }

  void skipStatement() {
    while (take() != ";") continue;
  }

  u64 number() {
    if (accept("-")) return -number();
    std::string text = take();
    bool isFloat = text.size() > 2 && text[0] == '0' && strchr("fFdD", text[1]);
    return isFloat ? strtoull(text.c_str() + 2, nullptr, 16) : strtoull(text.c_str(), nullptr, 0);
  }

  u32 holding(u64 value) {
    auto [entry, isNew] = function->numbers.try_emplace(value, function->registers);
    function->registers += isNew;
    return entry->second;
  }

  u32 operand() {
    if (token == "-" || isdigit(token[0])) return holding(number());
    std::string name = take();
    if (addresses.count(name)) return holding(addresses[name]);
    bool isRegister = name[0] == '%' && name.find('.') == name.npos && isdigit(name.back());
    if (!registers.count(name) && !isRegister) {
      fail(CUDA_ERROR_INVALID_PTX, "line %u: the emulator does not know `%s`", line, name.c_str());
    }
    auto [entry, isNew] = registers.try_emplace(name, function->registers);
    function->registers += isNew;
    return entry->second;
  }

  // `.align 16 .b8 name[512]` or `.u64 name`. It is placed at the end of its space.
  Parameter variable(u32 &end) {
    u32 bytes = 0, alignment = 0;
    while (token[0] == '.') {
      std::string word = take();
      if (word == ".align") alignment = number();
      else if (isdigit(word.back())) bytes = atoi(word.c_str() + 2) / 8;
    }
    if (!alignment || &end == &function->parameterBytes) alignment = bytes; // A parameter's is its pointee's.
    std::string name = take();
    if (accept("[")) bytes *= number(), expect("]");
    u32 offset = (end + alignment - 1) / alignment * alignment;
    end = offset + bytes;
    addresses[name] = offset;
    return {offset, bytes};
  }

  // `.reg .b32 %r<26>;` declares a family, whose members get their numbers when they are used.
  void declareRegisters() {
    take();
    do {
      std::string name = take();
      if (token == "<") return skipStatement();
      registers[name] = function->registers++;
    } while (accept(","));
    expect(";");
  }

  void instruction() {
    Instruction made{};
    made.line = line;
    if (accept("@")) made.skipsIf = accept("!"), made.guard = operand();
    std::vector<std::string> words(1);
    for (char letter : take()) letter == '.' ? (void)words.emplace_back() : (void)(words.back() += letter);
    auto add = [&](u32 one) {
      if (made.count == 6) fail(CUDA_ERROR_INVALID_PTX, "line %u: too many operands", line);
      made.operand[made.count++] = one;
    };
    if (words[0] == "bra") branches.emplace_back(function->code.size(), take());
    while (!accept(";")) {
      if (accept("[")) {
        add(operand());
        if (accept("+")) made.offset = number();
        expect("]");
      } else if (accept("{")) {
        // A `mov` that takes a register apart has its list first.
        made.mode = made.count == 0;
        made.lanes = 0;
        do add(operand()), made.lanes++;
        while (accept(","));
        expect("}");
      } else add(operand());
      // Only a shuffle has two results, and its second is optional.
      if (words[0] == "shfl" && made.count == 1) add(accept("|") ? operand() : SINK);
      accept(",");
    }
    decode(made, words);
    function->code.push_back(made);
  }

  void body() {
    expect("{");
    for (int depth = 1; depth;) {
      if (accept("{")) depth++;
      else if (accept("}")) depth--;
      else if (accept(".reg")) declareRegisters();
      else if (accept(".shared")) variable(function->sharedBytes), expect(";");
      else if (accept(".local")) variable(function->localBytes), expect(";");
      else if (accept(".pragma")) skipStatement();
      else if (token.back() == ':') labels[take()] = function->code.size();
      else instruction();
    }
    decode(function->code.emplace_back(), {"ret"});
    for (auto &[from, label] : branches) function->code[from].offset = labels.at(label + ":") - from;
  }

  void entry(CUmod_st &module) {
    function = &module.functions[token];
    function->name = take();
    registers = {{"_", SINK},           {"%tid.x", THREAD_X},    {"%ctaid.x", BLOCK_X},  {"%ctaid.y", BLOCK_Y},
                 {"%ntid.x", THREADS_X}, {"%nctaid.x", BLOCKS_X}, {"%nctaid.y", BLOCKS_Y}};
    addresses.clear(), labels.clear(), branches.clear();
    expect("(");
    while (accept(".param")) function->parameters.push_back(variable(function->parameterBytes)), accept(",");
    expect(")");
    while (token != "{") {
      if (take() == ".maxntid") function->mostThreads = number();
    }
    body();
    if (function->sharedBytes > 48 * 1024) fail(CUDA_ERROR_INVALID_PTX, "%s has too much shared memory", function->name.c_str());
  }
};

} // namespace

CUmod_st *parse(const char *ptx) {
  CUmod_st module;
  Parser parser{ptx};
  parser.take();
  while (!parser.token.empty()) {
    std::string word = parser.take();
    if (word == ".version") module.version = atof(parser.take().c_str()) * 10 + 0.5;
    else if (word == ".target") module.target = atoi(parser.take().c_str() + strlen("sm_"));
    else if (word == ".address_size") parser.expect("64");
    else if (word == ".entry") parser.entry(module);
    else if (word != ".visible") fail(CUDA_ERROR_INVALID_PTX, "line %u: the emulator does not know `%s`", parser.line, word.c_str());
  }
  return new CUmod_st(std::move(module));
}
