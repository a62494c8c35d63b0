package mesh

import (
	"cmp"
	"slices"
)

// sortByKey is a stable sort, which returns items or a new slice. Long lists take a radix sort over the bytes in
// which the keys differ.
func sortByKey[T any](items []T, key func(*T) uint64) []T {
	type keyed struct {
		key   uint64
		place int
	}
	keys, differing, sorted := make([]keyed, len(items)), uint64(0), true
	for i := range items {
		keys[i] = keyed{key(&items[i]), i}
		differing |= keys[i].key ^ keys[0].key
		sorted = sorted && (i == 0 || keys[i-1].key <= keys[i].key)
	}
	const fewItems = 128
	switch {
	case sorted:
		return items
	case len(items) <= fewItems:
		slices.SortStableFunc(keys, func(a, b keyed) int { return cmp.Compare(a.key, b.key) })
	default:
		spare := make([]keyed, len(keys))
		for shift := uint(0); shift < 64; shift += 8 {
			if uint8(differing>>shift) == 0 {
				continue
			}
			var next [257]int
			for _, k := range keys {
				next[int(uint8(k.key>>shift))+1]++
			}
			for i := range 256 {
				next[i+1] += next[i]
			}
			for _, k := range keys {
				spare[next[uint8(k.key>>shift)]] = k
				next[uint8(k.key>>shift)]++
			}
			keys, spare = spare, keys
		}
	}
	result := make([]T, len(items))
	for i, k := range keys {
		result[i] = items[k.place]
	}
	return result
}
