package publish

import (
	"fmt"
	"testing"

	"github.com/replicant-cdc/replicant/emit"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
	"github.com/replicant-cdc/replicant/offsets"
)

// BenchmarkKafkaCommit shows the latency of a commit with one row, and throughput with many.
func BenchmarkKafkaCommit(b *testing.B) {
	for _, rows := range []int{1, 50000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			s, err := emit.NewKafka(rig.Kafka(b).URL(), emit.Options{Name: rig.UniqueName(b)})
			rig.Must(b, err)
			_, err = s.Open(b.Context())
			rig.Must(b, err)
			defer s.Close()
			batch := inserts(0, rows)
			b.ReportAllocs()
			for b.Loop() {
				rig.Must(b, s.Write(b.Context(), batch))
				rig.Must(b, s.Commit(b.Context(), offsets.Checkpoint{"position": "1"}))
			}
			b.ReportMetric(float64(rows*b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
