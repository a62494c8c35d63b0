package main

import (
	"fmt"
	"slices"
	"strings"
)

func hookFile(hooks []hook) string {
	var c strings.Builder
	c.WriteString(notice + "\n#include \"quick.h\"\n#include \"slow.h\"\n\n")
	var invokers []string
	for _, h := range hooks {
		invokers = append(invokers, h.invokerSource(h.wide), h.invokerSource(false))
	}
	slices.Sort(invokers)
	c.WriteString(strings.Join(slices.Compact(invokers), ""))
	c.WriteString("\n#pragma GCC visibility push(default)\n")
	for _, h := range hooks {
		h.writeDescriptor(&c)
		h.writePaths(&c)
		h.writeNames(&c)
	}
	return c.String()
}

// own is the name of the hook's static function, and the start of its other names.
func (h *hook) own() string { return strings.ToLower(h.name) }

// expand puts the hook's own names and lists into a template of C.
func (h *hook) expand(template string) string {
	var declared []string
	names := strings.Fields(h.parameters)
	for i, cType := range h.types(h.wide) {
		declared = append(declared, cType+" "+names[i])
	}
	return strings.NewReplacer(
		"$OWN", h.own(), "$NAME", h.name, "$HOOK", "&"+h.own()+"_hook", "$PARAMETERS", listOrVoid(declared),
		"$PASSED", strings.Join(names, ", "), "$ARRAY", "(arguments){"+strings.Join(slices.Concat([]string{"0"}, names), ", ")+"}",
	).Replace(template)
}

func (h *hook) writeDescriptor(c *strings.Builder) {
	common := fmt.Sprintf(`.bound = &(struct binding){0}, .name = "P$NAME", .own = $OWN, .length = %d, .invoke = %s`,
		len(strings.Fields(h.parameters)), h.invoker(h.wide))
	if h.wide {
		common += ", .wide = 1, .invoke_int_form = " + h.invoker(false)
	}
	lines := []string{common}
	if more := slices.Concat(h.fields, h.positions()); len(more) > 0 {
		lines = append(lines, strings.Join(more, ", "))
	}
	c.WriteString(h.expand("\n// $NAME\n\nstatic int $OWN($PARAMETERS);\nstatic const struct hook $OWN_hook = {\n    " +
		strings.Join(lines, ",\n    ") + ",\n};\n"))
}

// writePaths writes the hook itself. Its slow path and its clocked path are functions of their own, so that it needs no frame.
func (h *hook) writePaths(c *strings.Builder) {
	const real = "  __typeof__($OWN) *real = rt_hook_real($HOOK);\n"
	source := "NOINLINE int $OWN_slowly($PARAMETERS) { return " + h.slow + "($HOOK, $ARRAY); }\n"
	call, body := "$OWN_slowly($PASSED)", ""
	if h.quick != "" {
		call, body = "real && ("+h.quick+") ? real($PASSED) : "+call, real
	}
	if h.activity != "" {
		source += "NOINLINE int $OWN_clocked($PARAMETERS) {\n  const int64_t start = rt_clock_start();\n" + body
		if h.counted != "" {
			source += "  if (real && " + h.counted + ") return rt_clock_stop(start, " + h.activity + ", real($PASSED));\n"
		}
		source += "  return rt_clock_stop(start, " + h.activity + ", " + call + ");\n}\n"
		body = "  if (__builtin_expect(shared.counting, 0)) return $OWN_clocked($PASSED);\n" + body
	}
	c.WriteString(h.expand(source + "static int $OWN($PARAMETERS) {\n" + body + "  return " + call + ";\n}\n"))
}

// writeNames writes the two exported functions.
func (h *hook) writeNames(c *strings.Builder) {
	source := `__typeof__($OWN) P$NAME __attribute__((alias("$OWN")));` + "\n"
	if h.fromMPI != "" {
		source = "NOINLINE int $OWN_for_mpi($PARAMETERS) { return " + h.slowFromMPI + "($HOOK, $ARRAY); }\n" +
			"int P$NAME($PARAMETERS) {\n" +
			"  return shared.engaged && " + h.fromMPI + "(__builtin_return_address(0)) ? $OWN_for_mpi($PASSED) : $OWN($PASSED);\n}\n"
	}
	c.WriteString(h.expand(source + "NOINLINE int $OWN_profiled($PARAMETERS) { return rt_call_profiler($HOOK, $ARRAY); }\n" +
		"int $NAME($PARAMETERS) { return rt_hook_is_direct($HOOK) ? $OWN($PASSED) : $OWN_profiled($PASSED); }\n"))
}

// types gives the C type of each parameter, in the _c form or in the form with int counts.
func (h *hook) types(wide bool) (types []string) {
	for name := range strings.FieldsSeq(h.parameters) {
		switch isCount := slices.Contains(counts, name); {
		case isCount && wide:
			types = append(types, "int64_t")
		case isCount || slices.Contains(ints, name):
			types = append(types, "int")
		default:
			types = append(types, "word")
		}
	}
	return types
}

// invoker names the function that calls one with the hook's prototype. It has a letter for each parameter.
func (h *hook) invoker(wide bool) string {
	return "invoke_" + strings.NewReplacer("int64_t", "l", "int", "i", "word", "w").Replace(strings.Join(h.types(wide), ""))
}

func (h *hook) invokerSource(wide bool) string {
	var passed []string
	types, unused := h.types(wide), "(void)a; "
	for i := range types {
		passed, unused = append(passed, fmt.Sprintf("a[%d]", i+1)), ""
	}
	return fmt.Sprintf("static int %s(void *f, const arguments a) { %sreturn ((int (*)(%s))f)(%s); }\n",
		h.invoker(wide), unused, listOrVoid(types), strings.Join(passed, ", "))
}

func listOrVoid(parameters []string) string {
	if len(parameters) == 0 {
		return "void"
	}
	return strings.Join(parameters, ", ")
}

// positions gives the fields of the descriptor that hold the numbers of its arguments.
func (h *hook) positions() (fields []string) {
	for i, name := range strings.Fields(h.parameters) {
		for _, role := range roles[name] {
			fields = append(fields, fmt.Sprintf(".%s = %d", role, i+1))
		}
	}
	return fields
}
