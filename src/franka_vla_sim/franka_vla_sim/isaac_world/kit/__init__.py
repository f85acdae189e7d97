"""Every call into Isaac Sim. Its modules can be imported only once the application has started."""
