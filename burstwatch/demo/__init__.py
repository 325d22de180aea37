"""A generated forum: everyday chatter on a few boards, with stories planted in it."""
