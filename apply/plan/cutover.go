package plan

import "context"

func (s *study) previewCutover(context.Context, *Report) error { return nil }
