//go:build !soak

package values

// depth multiplies the random cases. The tag soak raises it.
const depth = 1
