// Lets a CmdStan executable evaluate its model for another process. CmdStan itself cannot map
// points to or from the unconstrained space, and its log_prob stops at the first rejected point.
//
// CmdStan calls new_model once it has read the data. With BAYESTWIN_SERVE set, ours then writes
// the names and shapes of the variables, and answers requests until its input ends. A request is
// a task, its settings and rows of numbers. A reply is why rows were rejected, and a row for each.
#include <stan/model/model_header.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace bayestwin {

using Model = stan::model::model_base;
using Settings = std::vector<std::int64_t>;
enum Task : std::int64_t { density, gradient, trace, parameters, transformed, generated, inverse };

// A site is a place where the model calls a density, or adds to its target. sites.py numbers them.
// The settings of a trace are these flags for each site. A muted site counts as 0.
enum Flag : std::int64_t { muted = 1, with_value = 2, with_variate = 4, with_arguments = 8 };

// The record has, for each visit to a site with_value: the site, how many calls it lies within,
// its value, the number of arrays that follow, and the length and elements of each.
struct Trace {
  const Settings& flags;
  std::vector<double> record;
  int depth = 0;
  double jacobian = 0;

  template <typename T>
  void append(const T& x) {
    if constexpr (std::is_arithmetic_v<T>) {
      record.push_back(x);
    } else if constexpr (stan::is_std_vector<T>::value) {
      for (const auto& each : x) append(each);
    } else if constexpr (stan::is_eigen<T>::value) {
      const stan::plain_type_t<T> whole = x;
      for (Eigen::Index at = 0; at < whole.size(); ++at) append(whole.coeff(at));
    }
  }

  template <typename F, typename... Args>
  double visit(int site, const F& f, Args&&... args) {
    const std::int64_t flag = flags[site];
    const size_t first = record.size();
    if (flag & with_value) {
      const size_t wanted = flag & with_arguments ? sizeof...(args) : flag & with_variate ? 1 : 0;
      record.insert(record.end(), {double(site), double(depth), 0, 0});
      auto append_array = [&](const auto& x) {
        if (record[first + 3] == wanted) return;
        const size_t start = record.size();
        record.push_back(0);
        append(x);
        record[start] = record.size() - start - 1;
        ++record[first + 3];
      };
      (append_array(args), ...);
    }
    if (flag & muted) return 0;
    ++depth;
    const double value = f(std::forward<Args>(args)...);
    --depth;
    if (flag & with_value) record[first + 2] = value;
    return value;
  }
};

inline Trace* tracing = nullptr;

template <typename F>
struct Call {
  int site;
  F f;

  template <typename... Args>
  auto operator()(Args&&... args) const {
    if constexpr (std::is_same_v<decltype(f(std::forward<Args>(args)...)), double>) {
      if (tracing) return tracing->visit(site, f, std::forward<Args>(args)...);
    }
    return f(std::forward<Args>(args)...);
  }
};

template <typename F>
Call<F> call(int site, F f) {
  return {site, f};
}

#define BAYESTWIN_CALL(site, f) \
  bayestwin::call(site, [](auto&&... args__) { return f(std::forward<decltype(args__)>(args__)...); })

template <typename Target>
struct Term {
  int site;
  Target& target;

  template <typename T>
  void add(const T& x) const {
    if constexpr (std::is_same_v<Target, stan::math::accumulator<double>>) {
      if (tracing) {
        Target sum;
        sum.add(x);
        return target.add(tracing->visit(site, [&] { return sum.sum(); }));
      }
    }
    target.add(x);
  }
};

template <typename Target>
Term<Target> term(int site, Target& target) {
  return {site, target};
}

// Called after each constrained parameter is read, with the sum of the log Jacobians so far.
template <typename T>
void jacobian(int site, T& sum) {
  if constexpr (std::is_same_v<T, double>) {
    if (!tracing) return;
    const double own = sum - tracing->jacobian;
    sum = tracing->jacobian += tracing->visit(site, [&] { return own; });
  }
}

inline std::string described(const Model& model) {
  std::vector<std::string> names, columns;
  std::vector<std::vector<size_t>> shapes;
  model.get_param_names(names);
  model.get_dims(shapes);
  model.unconstrained_param_names(columns, false, false);
  std::ostringstream text;
  for (const std::string& column : columns) text << column << ' ';
  for (size_t i = 0; i < names.size(); ++i) {
    text << '\n' << names[i];
    for (size_t length : shapes[i]) text << ' ' << length;
  }
  return text.str();
}

// Every density keeps its constants (propto = false). What an exception leaves unwritten is NaN.
inline void evaluate(const Model& model, Task task, const Settings& settings, Eigen::VectorXd& in,
                     Eigen::VectorXd& out) {
  static stan::rng_t rng(1);
  stan::math::nested_rev_autodiff scope;
  if (task == density) {
    out[0] = model.log_prob_jacobian(in, nullptr);
  } else if (task == gradient) {
    Eigen::Matrix<stan::math::var, -1, 1> u = in;
    stan::math::var log_p = model.log_prob_jacobian(u, nullptr);
    log_p.grad();
    out[0] = log_p.val();
    out.tail(u.size()) = u.adj();
  } else if (task == trace) {
    // The target, the length of the record, and as much of the record as there is room for.
    Trace made{settings};
    tracing = &made;
    out[0] = model.log_prob_jacobian(in, nullptr);
    out[1] = made.record.size();
    std::copy_n(made.record.data(), std::min<size_t>(made.record.size(), out.size() - 2),
                out.data() + 2);
  } else if (task == inverse) {
    Eigen::VectorXd u;
    model.unconstrain_array(in, u);
    out = u;
  } else {
    model.write_array(rng, in, out, task >= transformed, task == generated);
  }
}

inline void write_text(const std::string& text, std::FILE* replies) {
  const std::int64_t size = text.size();
  std::fwrite(&size, sizeof size, 1, replies);
  std::fwrite(text.data(), 1, size, replies);
}

template <typename T>
bool read_all(T* into, size_t count) {
  return std::fread(into, sizeof(T), count, stdin) == count;
}

[[noreturn]] inline void serve(const Model& model) {
  std::cout << "\nbayestwin is served" << std::endl;
  // The solvers of differential equations print warnings, which must not get into a reply.
  std::FILE* replies = fdopen(dup(STDOUT_FILENO), "w");
  for (int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(open("/dev/null", O_WRONLY), stream);
  write_text(described(model), replies);
  std::int64_t head[5];
  while (std::fflush(replies) == 0 && read_all(head, 5)) {
    const Task task = Task(head[0]);
    const std::int64_t rows = head[1], width_in = head[2], width_out = head[3];
    Settings settings(head[4]);
    Eigen::MatrixXd given(width_in, rows), found(width_out, rows);
    if (!read_all(settings.data(), settings.size()) || !read_all(given.data(), given.size())) break;
    // For these tasks the settings are the columns that are wanted.
    const bool selects = task >= parameters && task <= generated;
    std::string reasons;
    Eigen::VectorXd in, out;
    for (std::int64_t row = 0; row < rows; ++row) {
      in = given.col(row);
      out.setConstant(selects ? 0 : width_out, NAN);
      try {
        evaluate(model, task, settings, in, out);
      } catch (const std::exception& fault) {
        if (reasons.empty() || task == trace) reasons.append(fault.what()).push_back('\0');
      }
      tracing = nullptr;
      for (std::int64_t at = 0; at < width_out; ++at) {
        const std::int64_t column = selects ? settings[at] : at;
        found(at, row) = column < out.size() ? out[column] : NAN;
      }
    }
    write_text(reasons, replies);
    std::fwrite(found.data(), sizeof(double), found.size(), replies);
  }
  std::_Exit(0);
}

}  // namespace bayestwin

stan::model::model_base& new_stan_model(stan::io::var_context&, unsigned int, std::ostream*);

stan::model::model_base& new_model(stan::io::var_context& data, unsigned int, std::ostream* log) {
  // One seed for transformed data that are random, so that all processes have the same model.
  stan::model::model_base& model = new_stan_model(data, 1, log);
  if (std::getenv("BAYESTWIN_SERVE")) bayestwin::serve(model);
  return model;
}

#define new_model new_stan_model
