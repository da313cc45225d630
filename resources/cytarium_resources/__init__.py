"""Icons, styles and report templates."""
