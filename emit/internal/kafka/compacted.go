package kafka

import "context"

// IsCompacted reports whether a topic of rows refuses records without a key. It creates a missing topic, as
// the first record would. It may run beside the session's other methods.
func (s *Session) IsCompacted(ctx context.Context, name string) (bool, error) {
	t, err := s.cluster.ensureDataTopic(ctx, name)
	return t.isCompacted(), err
}
