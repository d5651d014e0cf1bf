# A device with 200 of each kind. Coils and holding registers start as 0. An input register holds its address,
# but 100 is missing, and the odd discrete inputs are on. It logs each request as FUNCTION:ADDRESS+COUNT.
import asyncio
import logging
import sys

from pymodbus.datastore import ModbusDeviceContext, ModbusServerContext, ModbusSparseDataBlock
from pymodbus.server import ModbusTcpServer


def table(value, missing=None):
    return ModbusSparseDataBlock({n + 1: value(n) for n in range(200) if n != missing}, mutable=False)


def log(sending, pdu):
    if not sending:
        print(f"{pdu.function_code}:{pdu.address}+{max(pdu.count, 1)}")
    return pdu


async def main():
    logging.disable()
    device = ModbusDeviceContext(
        co=table(lambda n: False), di=table(lambda n: n % 2 == 1), hr=table(lambda n: 0), ir=table(lambda n: n, missing=100)
    )
    server = ModbusTcpServer(ModbusServerContext({1: device}, single=False), address=(sys.argv[1], int(sys.argv[2])), trace_pdu=log)
    await server.serve_forever(background=True)
    print("ready")
    await asyncio.Event().wait()


asyncio.run(main())
