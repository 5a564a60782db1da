/* The loops of a general kernel. A thread works on one element at a time, but joins the terms of a
 * reduction in the very order of the plan's own kernel: see reduce.cuh, rows.cuh and tiles.cuh. */
#ifndef GA_KERNELS_GENERAL_CUH
#define GA_KERNELS_GENERAL_CUH

#include "machine.cuh"

namespace ga {

struct General : Machine {
    ga_pass pass;
    int shared_by; /* threads of this block have one result */
    int rows;
    int slot;
    int spacing; /* between those threads */
    int32 result;

    GA_INLINE General(const ga_program &given, uint64 *memory) : Machine{given, memory, {}} {
        const int shift = given.slot_shift < GA_BLOCK_SHIFT ? given.slot_shift : GA_BLOCK_SHIFT;
        const int thread = (int)threadIdx.x;
        const bool is_along_inner = given.runs_along_inner;
        shared_by = 1 << shift;
        rows = GA_BLOCK_THREADS >> shift;
        spacing = is_along_inner ? 1 : rows;
        slot = is_along_inner ? thread & (shared_by - 1) : thread >> (GA_BLOCK_SHIFT - shift);
        result =
            (int32)blockIdx.x * rows + (is_along_inner ? thread >> shift : thread & (rows - 1));
    }

    /* ---- States, of which only the pass's own part is touched ---- */

    GA_INLINE uint64 *state(int number) const {
        return slots + number * program.state_slots;
    }

    GA_INLINE void copy(int to, int from) {
        GA_ROLLED
        for (int i = pass.first_slot; i < pass.end_slot; i++) {
            state(to)[i] = state(from)[i];
        }
    }

    GA_INLINE void reset(int number) {
        GA_ROLLED
        for (int i = pass.first_slot; i < pass.end_slot; i++) {
            state(number)[i] = number == GA_EXCESS_STATE ? 0 : program.identity[i];
        }
    }

    GA_INLINE void combine(int to, int first, int second, bool accumulates = false) {
        GA_ROLLED
        for (int i = pass.first_reducer; i < pass.end_reducer; i++) {
            const ga_reducer reducer = program.reducers[i];
            const bool compensates = accumulates && reducer.accumulate.word != reducer.combine.word;
            ga_instruction instruction = compensates ? reducer.accumulate : reducer.combine;
            instruction.result += to * program.state_slots;
            instruction.first += (compensates ? GA_EXCESS_STATE : first) * program.state_slots;
            instruction.second += second * program.state_slots;
            run_op(instruction);
        }
    }

    GA_INLINE void accumulate() {
        combine(GA_TOTAL_STATE, GA_TOTAL_STATE, GA_TERM_STATE, true);
    }

    /* Leaves another thread's total as the term. Every thread of the block must call it. */
    GA_INLINE void take_total(int thread) {
        __shared__ uint64 given[GA_BLOCK_THREADS];
        GA_ROLLED
        for (int i = pass.first_slot; i < pass.end_slot; i++) {
            given[threadIdx.x] = state(GA_TOTAL_STATE)[i];
            __syncthreads();
            state(GA_TERM_STATE)[i] = given[thread & (GA_BLOCK_THREADS - 1)];
            __syncthreads();
        }
    }

    /* ---- One thread's terms ---- */

    /* Leaves as the term those from `first` on, `step` apart and below `end`, folded in turn from
     * the identity; or with no step, the first alone. */
    GA_INLINE void read_leaf(int32 first, int32 step, int32 end) {
        if (step != 0) {
            reset(GA_CHAIN_STATE);
        }
        GA_ROLLED
        for (int32 term = first; term < end; term += step != 0 ? step : end - first) {
            locate(program.outer_dims, program.dims, term);
            run(pass.term.first, step != 0 ? pass.link.end : pass.term.end);
        }
        if (step != 0) {
            copy(GA_TERM_STATE, GA_CHAIN_STATE);
        }
    }

    /* Accumulates a balanced tree. Its lowest levels join 2^depth_shift groups, `step` terms apart,
     * and the others their lanes, the farthest first. With a `chain`, a leaf is such a run. */
    GA_INLINE void read_batch(int32 first, int32 step, int depth_shift, int lane_shift, int chain,
                              int32 end) {
        const int leaves = 1 << (depth_shift + lane_shift);
        GA_ROLLED
        for (int leaf = 0; leaf < leaves; leaf++) {
            const int lane = (int)(__brev((uint32)leaf >> depth_shift) >> 1 >> (31 - lane_shift));
            const int32 term = first + (leaf & ((1 << depth_shift) - 1)) * step + lane;
            const int32 last = term + chain * step;
            read_leaf(term, chain != 0 ? step : 0, chain != 0 && last < end ? last : end);
            int level = 0;
            GA_ROLLED
            for (; (leaf >> level & 1) != 0; level++) {
                combine(GA_TERM_STATE, GA_TREE_STATES + level, GA_TERM_STATE);
            }
            if (leaf + 1 < leaves) {
                copy(GA_TREE_STATES + level, GA_TERM_STATE);
            }
        }
        accumulate();
    }

    /* Whole batches, then single groups, then the terms of a short last group. The thread is number
     * `place` of `count`. */
    GA_INLINE void read_terms(int32 place, int32 count) {
        const bool is_tiled = program.schedule == GA_AS_TILES;
        const int shift = is_tiled ? program.unroll_shift : program.lane_shift;
        const int32 unroll = 1 << program.unroll_shift;
        const int32 step = count << shift;
        int32 end = is_tiled ? program.terms : program.terms >> shift << shift;
        int32 first = place << shift;
        bool is_tail = false;
        GA_ROLLED
        while (first < end || (!is_tail && end < program.terms)) {
            if (first >= end) {
                is_tail = true;
                first = end + place;
                end = program.terms;
                continue;
            }
            const bool chains = !is_tail && program.schedule != GA_AS_REDUCE;
            const bool is_whole = !is_tail && !chains && first + (unroll - 1) * step < end;
            read_batch(first, is_tiled ? 1 : step, is_whole ? program.unroll_shift : 0,
                       is_tail ? 0 : program.lane_shift, chains ? unroll : 0, end);
            first += is_tail ? count : is_whole || (chains && !is_tiled) ? unroll * step : step;
        }
    }

    /* ---- Joining threads and blocks ---- */

    GA_INLINE uint64 *partial(int part, int slot_of_state) const {
        const int64 row = (int64)part * program.state_slots + slot_of_state;
        return (uint64 *)program.partials + (row * program.results + result);
    }

    GA_INLINE void gather_partials() {
        GA_ROLLED
        for (int part = slot; part < program.parts; part += shared_by) {
            GA_ROLLED
            for (int i = 0; i < program.state_slots; i++) {
                state(GA_TERM_STATE)[i] = *partial(part, i);
            }
            accumulate();
        }
    }

    /* A tree over each warp, for rows, or else over all; and those totals in turn. */
    GA_INLINE void join_threads(bool is_first) {
        const bool is_by_warps = program.schedule == GA_AS_ROWS && shared_by > WARP_THREADS;
        const int width = is_by_warps ? WARP_THREADS : shared_by;
        GA_ROLLED
        for (int half = width / 2; half >= 1; half /= 2) {
            take_total((int)threadIdx.x + half * spacing);
            if ((slot & (width - 1)) < half) {
                combine(GA_TOTAL_STATE, GA_TOTAL_STATE, GA_TERM_STATE);
            }
        }
        GA_ROLLED
        for (int leader = 0; leader < shared_by; leader += width) {
            take_total((int)threadIdx.x + (leader - slot) * spacing);
            if (is_first && leader == 0) {
                copy(GA_KNOWN_STATE, GA_TERM_STATE);
            } else {
                combine(GA_KNOWN_STATE, GA_KNOWN_STATE, GA_TERM_STATE);
            }
        }
    }

    /* A thread stands for several of a larger block, in turn. */
    GA_INLINE void run_pass() {
        const int32 count = 1 << program.slot_shift;
        GA_ROLLED
        for (int32 done = 0; done < count; done += shared_by) {
            reset(GA_TOTAL_STATE);
            reset(GA_EXCESS_STATE);
            if (result < program.results && program.merges) {
                gather_partials();
            } else if (result < program.results) {
                read_terms((int32)blockIdx.y * count + done + slot, program.parts * count);
            }
            join_threads(done == 0);
        }
    }

    GA_INLINE void publish() const {
        GA_ROLLED
        for (int i = 0; i < program.state_slots; i++) {
            *partial((int)blockIdx.y, i) = state(GA_KNOWN_STATE)[i];
        }
    }
};

GA_INLINE void general(const ga_program &program) {
    uint64 slots[GA_SLOTS];
    General work(program, slots);
    const bool has_result = work.result < program.results;
    work.locate(0, program.outer_dims, has_result ? work.result : 0);
    /* The outer loop comes last, like one more pass, so that the code has one copy of both. */
    GA_ROLLED
    for (int number = 0; number <= program.pass_count; number++) {
        const bool is_last = number == program.pass_count;
        const ga_section section = is_last ? program.outer : program.passes[number].before;
        if (is_last && has_result && work.slot == 0 && gridDim.y > 1) {
            work.publish();
        } else if (has_result && (!is_last || work.slot == 0)) {
            work.run(section.first, section.end);
        }
        if (!is_last) {
            work.pass = program.passes[number];
            work.run_pass();
            __syncthreads();
        }
    }
}

} // namespace ga

#endif
