// Package heap tunes the garbage collector for the start of a process, and for a stream.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom keeps the collector from running hundreds of times a second while little is live and much passes through.
const headroom = 40 << 20

// backToDefault ends the setting of the start after the first collection.
var backToDefault runtime.Cleanup

// This runs before the libraries that allocate most as they are initialised. It puts the first collection
// off until the heap has 16 MiB, which spares every command three of them.
func init() {
	if os.Getenv("GOGC") == "" {
		backToDefault = runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, debug.SetGCPercent(400))
	}
}

// AddHeadroom lets the heap grow by headroom beyond Go's default, unless GOGC is set. It renews
// the setting after each collection. A ballast would do the same, but the runtime sometimes zeroes one,
// which makes it resident.
func AddHeadroom() {
	if os.Getenv("GOGC") != "" {
		return
	}
	backToDefault.Stop()
	const smallestHeap = 4 << 20 // the runtime's own, which it scales by the percentage too
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(100 + int(100*headroom/max(live[0].Value.Uint64(), smallestHeap)))
	runtime.AddCleanup(new(*int), func(struct{}) { AddHeadroom() }, struct{}{})
}
