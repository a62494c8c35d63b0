package mesh

import "math/bits"

// keyed is an item's key, and its place in its list.
type keyed struct {
	key   uint64
	place int
}

// sortByKey is a stable sort, which returns items or a new slice.
func sortByKey[T any](items []T, key func(*T) uint64) []T {
	ascending := 1
	for ascending < len(items) && key(&items[ascending-1]) <= key(&items[ascending]) {
		ascending++
	}
	if ascending >= len(items) {
		return items
	}
	result := make([]T, len(items))
	for i, k := range sortedKeys(items, key) {
		result[i] = items[k.place]
	}
	return result
}

// sortedKeys returns the items' keys in ascending order, and equal ones in the order of the items.
func sortedKeys[T any](items []T, key func(*T) uint64) []keyed {
	keys := make([]keyed, 2*len(items))
	for i := range items {
		keys[i] = keyed{key(&items[i]), i}
	}
	radixSort(keys[:len(items)], keys[len(items):])
	return keys[:len(items)]
}

// radixSort divides keys by the highest bits in which they differ, and then each part in turn. It is stable.
func radixSort(keys, spare []keyed) {
	const fewKeys, mostBits = 32, 8
	if len(keys) <= fewKeys {
		insertionSort(keys)
		return
	}
	var differing uint64
	for _, k := range keys {
		differing |= k.key ^ keys[0].key
	}
	if differing == 0 {
		return
	}
	width := min(bits.Len(uint(len(keys)))-2, mostBits)
	shift, mask := uint(max(bits.Len64(differing)-width, 0))&63, uint8(1<<width-1)
	var next [1<<mostBits + 1]int
	for _, k := range keys {
		next[int(uint8(k.key>>shift)&mask)+1]++
	}
	for i := range 1 << width {
		next[i+1] += next[i]
	}
	for _, k := range keys {
		at := &next[uint8(k.key>>shift)&mask]
		spare[*at] = k
		*at++
	}
	copy(keys, spare)
	first := 0
	for _, end := range next[:1<<width] {
		if end-first > 1 {
			radixSort(keys[first:end], spare)
		}
		first = end
	}
}

func insertionSort(keys []keyed) {
	for i, k := range keys {
		for ; i > 0 && keys[i-1].key > k.key; i-- {
			keys[i] = keys[i-1]
		}
		keys[i] = k
	}
}
