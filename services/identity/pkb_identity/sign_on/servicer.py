"""The RPC handlers of single sign-on and device approval."""

from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from pkb.identity.v1 import sign_on_pb2 as messages
from pkb.identity.v1.identity_pb2 import Credential, Session
from pkb.identity.v1.sign_on_pb2_grpc import SignOnServiceServicer
from pkb_identity.sign_on.devices import DeviceApprovals
from pkb_identity.sign_on.manager import SignOnManager


@dataclass
class SignOnServicer(SignOnServiceServicer):
    manager: SignOnManager
    approvals: DeviceApprovals

    def StartSignOn(
        self, request: messages.StartSignOnRequest, context: ServicerContext
    ) -> messages.SignOnRedirect:
        return self.manager.start_sign_on(request)

    def FinishSignOn(
        self, request: messages.FinishSignOnRequest, context: ServicerContext
    ) -> Session:
        return self.manager.finish_sign_on(request)

    def ApproveDevice(
        self, request: messages.ApproveDeviceRequest, context: ServicerContext
    ) -> Empty:
        self.approvals.approve_device(request.token, request.code)
        return Empty()

    def RedeemDevice(
        self, request: messages.RedeemDeviceRequest, context: ServicerContext
    ) -> Credential:
        return Credential(token=self.approvals.redeem_device(request.secret, request.name))
