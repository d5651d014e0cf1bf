package jsruntime

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wlsp2p/wlsp2p/internal/lane/work"
)

// minShardTime is the least work that is worth another worker.
const minShardTime = 10 * time.Millisecond

// A shard is the part of a keyed job that belongs to some of its keys.
type shard struct {
	job    work.Job
	calls  []int // for each of job's calls, its index in the whole job
	keys   []int // likewise
	result work.Result
}

// worthwhileShards returns how many workers a job is worth, from what a call cost in the last job.
func (s *Script) worthwhileShards(job work.Job) int {
	estimate := time.Duration(s.cost[job.Hook].Load()) * time.Duration(len(job.Calls))
	return min(s.config.Workers, len(job.Keys), int(estimate/minShardTime))
}

func (s *Script) spread(ctx context.Context, job work.Job, n int) (work.Result, error) {
	shards := split(job, n)
	group, ctx := errgroup.WithContext(ctx)
	for i := range shards {
		group.Go(func() (err error) {
			shards[i].result, err = s.runOnOne(ctx, shards[i].job)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return work.Result{}, err
	}
	return merge(job, shards), nil
}

// split deals out the keys, busiest first, each to the shard with fewest calls.
func split(job work.Job, n int) []shard {
	calls := make([]int, len(job.Keys))
	for _, call := range job.Calls {
		calls[call.Key]++
	}
	order := make([]int, len(job.Keys))
	for key := range order {
		order[key] = key
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(calls[b], calls[a]) })

	type place struct{ shard, key int }
	shards, loads, places := make([]shard, n), make([]int, n), make([]place, len(job.Keys))
	for _, key := range order {
		lightest := slices.Index(loads, slices.Min(loads))
		s := &shards[lightest]
		places[key] = place{lightest, len(s.keys)}
		loads[lightest] += calls[key]
		s.keys, s.job.Keys = append(s.keys, key), append(s.job.Keys, job.Keys[key])
	}
	for i, call := range job.Calls {
		s := &shards[places[call.Key].shard]
		call.Key = places[call.Key].key
		s.job.Hook, s.job.Now, s.job.Calls, s.calls = job.Hook, job.Now, append(s.job.Calls, call), append(s.calls, i)
	}
	return shards
}

// merge combines the shards' results into the one that a single worker would have returned.
func merge(job work.Job, shards []shard) work.Result {
	all := work.Result{Done: len(job.Calls), Keys: make([]work.KeyState, len(job.Keys))}
	for _, s := range shards {
		if done := s.result.Done; done < len(s.calls) && s.calls[done] < all.Done {
			all.Done, all.Failure = s.calls[done], s.result.Failure
		}
		for _, o := range s.result.Outputs {
			o.Call = s.calls[o.Call]
			all.Outputs = append(all.Outputs, o)
		}
		for i, k := range s.result.Keys {
			all.Keys[s.keys[i]] = k
		}
		all.Logs = append(all.Logs, s.result.Logs...)
	}
	slices.SortStableFunc(all.Outputs, func(a, b work.Output) int { return cmp.Compare(a.Call, b.Call) })
	if fit := fitting(job, all); fit < all.Done {
		all.Done, all.Failure = fit, ""
	}
	if all.Done < len(job.Calls) {
		all.Outputs = slices.DeleteFunc(all.Outputs, func(o work.Output) bool { return o.Call >= all.Done })
		all.Keys = nil
	}
	return all
}

// fitting counts the calls whose outputs and states fit work.MaxResult. The
// first always does, or its worker would have failed it.
func fitting(job work.Job, result work.Result) int {
	size, outputs, counted := 0, result.Outputs, make([]bool, len(job.Keys))
	for i, call := range job.Calls {
		for ; len(outputs) > 0 && outputs[0].Call == i; outputs = outputs[1:] {
			size += len(outputs[0].Data)
		}
		if !counted[call.Key] {
			counted[call.Key] = true
			size += len(result.Keys[call.Key].State)
		}
		if size > work.MaxResult && i > 0 {
			return i
		}
	}
	return len(job.Calls)
}
