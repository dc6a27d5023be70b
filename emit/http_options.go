package emit

// HTTPOptions are the settings of the HTTP sink. The zero value is the default.
type HTTPOptions struct{}
