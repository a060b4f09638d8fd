// Package unisolated is what a client must know of the process driver, which builds on Linux alone.
package unisolated

// Driver is the driver's name in settings.
const Driver = "process"

// Warning is what anyone who uses the driver has to be told.
const Warning = "the process driver isolates nothing: commands run as the server's user, and can reach its credentials, its files and every other sandbox"
