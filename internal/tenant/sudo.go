package tenant

// WhyNoSudo returns NoSudo for orders that are otherwise complete.
func (o Orders) WhyNoSudo() string {
	switch {
	case o.Hardened:
		return "this sandbox is hardened, so it has no root"
	case !o.AllowRoot:
		return "root is not allowed here; the operator can set allow_root under [sandbox]"
	case !o.Sudo:
		return "this sandbox was made without sudo: true; make one with it, or run the command with the user root"
	}
	return ""
}
