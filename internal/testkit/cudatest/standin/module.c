// Modules. A launch interprets the PTX that was loaded, so the tests exercise
// the kernel's real text. Only straight-line code with a few opcodes is known.
#include "standin.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SLOTS = 64, STEPS = 64, NAME = 24, PARAMS = 8 };
enum { ALWAYS, BLOCK, THREADS, THREAD, FIRST_PARAM }; // fixed slots
enum opcode { MOV, MAD, DIV, REM, GE, NE, LOAD, STORE, ADD, RET };

static const struct { const char *prefix; enum opcode opcode; } opcodes[] = {
	{"mov.u", MOV}, {"cvt.u64.u32", MOV}, {"ld.param.u64", MOV}, {"mad.lo.u64", MAD}, {"mad.wide.u32", MAD},
	{"div.u64", DIV}, {"rem.u64", REM}, {"setp.ge.u64", GE}, {"setp.ne.u64", NE},
	{"ld.", LOAD}, {"st.", STORE}, {"add.", ADD}, {"ret", RET},
};

struct step { enum opcode opcode; int guard, bytes, is_float, operand[4]; };

// A slot is a register, a parameter or a literal.
struct CUmod_st {
	char entry[NAME], names[SLOTS][NAME];
	uint64_t initial[SLOTS];
	struct step steps[STEPS];
	int slots, params, length;
};

static int slot(CUmodule m, const char *name) {
	for (int i = 0; i < m->slots; i++)
		if (!strcmp(m->names[i], name)) return i;
	snprintf(m->names[m->slots], NAME, "%s", name);
	m->initial[m->slots] = isdigit(*name) ? strtoull(name, NULL, 0) : 0xa5a5a5a5a5a5a5a5;
	return m->slots++;
}

static int parse_step(CUmodule m, char *text) {
	const char *gaps = " \t\n,[]";
	char *rest, *word = strtok_r(text, gaps, &rest);
	if (!word || !strcmp(word, ".reg") || *word == '}') return 1;
	struct step *s = &m->steps[m->length++];
	if (*word == '@') {
		s->guard = slot(m, word + 1);
		word = strtok_r(NULL, gaps, &rest);
	}
	size_t i = 0, known = sizeof opcodes / sizeof *opcodes;
	while (i < known && strncmp(word, opcodes[i].prefix, strlen(opcodes[i].prefix))) i++;
	if (i == known) return 0;
	s->opcode = opcodes[i].opcode;
	char *type = strrchr(word, '.');
	if (type) {
		s->is_float = type[1] == 'f';
		s->bytes = atoi(type + 2) / 8;
	}
	for (int n = 0; n < 4 && (word = strtok_r(NULL, gaps, &rest)); n++) s->operand[n] = slot(m, word);
	return 1;
}

static int parse(CUmodule m, char *text) {
	char *entry = strstr(text, ".entry"), *body = entry ? strchr(entry, '{') : NULL, *rest, name[NAME];
	if (strncmp(text, ".version", 8) || !body || sscanf(entry, ".entry %23[a-z]", m->entry) != 1) return 0;
	*body++ = 0;
	const char *fixed[] = {"1", "%ctaid.x", "%ntid.x", "%tid.x"};
	for (int i = 0; i < FIRST_PARAM; i++) slot(m, fixed[i]);
	for (char *p = entry; (p = strstr(p + 1, ".param")); m->params++) {
		if (sscanf(p, ".param .u64 %23[A-Za-z]", name) != 1) return 0;
		slot(m, name);
	}
	for (char *line = strtok_r(body, ";", &rest); line; line = strtok_r(NULL, ";", &rest))
		if (!parse_step(m, line)) return 0;
	return 1;
}

static uint64_t add(const struct step *s, uint64_t a, uint64_t b) {
	union { uint64_t bits; float f32; double f64; } x = {a}, y = {b};
	if (!s->is_float) x.bits += y.bits;
	else if (s->bytes == 4) x.f32 += y.f32;
	else x.f64 += y.f64;
	return x.bits;
}

static void *word_at(uint64_t address, int bytes) { return address % bytes ? NULL : backing(address, bytes); }

static CUresult run_thread(CUmodule m, uint64_t *r) {
	for (const struct step *s = m->steps; s < m->steps + m->length; s++) {
		if (!r[s->guard]) continue;
		uint64_t *d = &r[s->operand[0]], a = r[s->operand[1]], b = r[s->operand[2]], c = r[s->operand[3]];
		void *word;
		switch (s->opcode) {
		case MOV: *d = a; break;
		case MAD: *d = a * b + c; break;
		case DIV: *d = a / b; break;
		case REM: *d = a % b; break;
		case GE: *d = a >= b; break;
		case NE: *d = a != b; break;
		case ADD: *d = add(s, a, b); break;
		case RET: return CUDA_SUCCESS;
		case LOAD:
			if (!(word = word_at(a, s->bytes))) return CUDA_ERROR_ILLEGAL_ADDRESS;
			*d = 0;
			memcpy(d, word, s->bytes);
			break;
		case STORE:
			if (!(word = word_at(*d, s->bytes))) return CUDA_ERROR_ILLEGAL_ADDRESS;
			memcpy(word, &a, s->bytes);
		}
	}
	return CUDA_ERROR_INVALID_PTX;
}

struct launch { CUmodule module; unsigned blocks, threads; uint64_t params[PARAMS]; };

static CUresult run_grid(void *argument) {
	struct launch *l = argument;
	CUresult result = CUDA_SUCCESS;
	for (uint64_t i = 0; !result && i < (uint64_t)l->blocks * l->threads; i++) {
		uint64_t r[SLOTS];
		memcpy(r, l->module->initial, sizeof r);
		memcpy(r + FIRST_PARAM, l->params, l->module->params * sizeof *r);
		r[BLOCK] = i / l->threads, r[THREADS] = l->threads, r[THREAD] = i % l->threads;
		result = run_thread(l->module, r);
	}
	return result;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
	ENTER_CONTEXT();
	char *text = strdup(image);
	int parsed = parse(*module = calloc(1, sizeof **module), text);
	free(text);
	if (!parsed) {
		free(*module);
		return CUDA_ERROR_INVALID_PTX;
	}
	count_object(1);
	return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
	ENTER_CONTEXT();
	free(memset(module, 0, sizeof *module));
	count_object(-1);
	return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
	ENTER_CONTEXT();
	*function = (CUfunction)module;
	return strcmp(name, module->entry) ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
		unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void **params, void **extra) {
	ENTER_CONTEXT();
	int linear = grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1;
	if (!linear || !grid_x || !block_x || block_x > 1024 || shared || extra) return CUDA_ERROR_INVALID_VALUE;
	struct launch *l = malloc(sizeof *l);
	*l = (struct launch){(CUmodule)f, grid_x, block_x, {0}};
	for (int i = 0; i < l->module->params; i++) l->params[i] = *(uint64_t *)params[i];
	return enqueue(stream, run_grid, l);
}
